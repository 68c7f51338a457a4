"""Random models of the transformers library, small enough to build in a test."""

import torch

WORDS = ["?", "<image>", "same", "Same", "di", "Di", "##ffer", "##ent", "or"]
TEMPLATE = "{% for m in messages %}{% for p in m.content %}{{ p.text or '<image>' }} {% endfor %}{% endfor %}"


def tiny_llava():
    """Return a network and its processor, in whose vocabulary "different" is three tokens."""
    import tokenizers
    import transformers as t

    pieces = tokenizers.Tokenizer(
        tokenizers.models.WordPiece({w: k for k, w in enumerate(WORDS)}, unk_token="?")
    )
    pieces.pre_tokenizer = tokenizers.pre_tokenizers.Whitespace()
    tokenizer = t.PreTrainedTokenizerFast(
        tokenizer_object=pieces, unk_token="?", extra_special_tokens={"image_token": "<image>"}
    )
    images = t.CLIPImageProcessor(size={"shortest_edge": 32}, crop_size=32)
    processor = t.LlavaProcessor(images, tokenizer, patch_size=16, chat_template=TEMPLATE)
    small = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 2, "num_attention_heads": 2}
    config = t.LlavaConfig(
        vision_config=t.CLIPVisionConfig(image_size=32, patch_size=16, **small),
        text_config=t.LlamaConfig(vocab_size=len(WORDS), initializer_range=0.3, **small),
        image_token_index=1,
    )
    torch.manual_seed(0)
    network = t.LlavaForConditionalGeneration(config).eval()
    return network, processor
