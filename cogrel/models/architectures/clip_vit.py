"""CLIP's ViT-B/16 image tower with a linear head, fine-tuned whole.

Radford et al. (2021), Learning transferable visual models from natural language supervision.
Used as in Puebla & Bowers (2024): OpenAI's weights, with the projection kept and not normalised.
"""

import math

import torch
from torch import Tensor, nn

from cogrel.models.contract import Preprocessing, TaskInfo
from cogrel.models.option_checks import at_least, multiple_of
from cogrel.models.weight_files import downloading, load_weights, read_weights

_REMEDY = (
    "Check the connection, or fetch open_clip_model.safetensors from "
    "huggingface.co/timm/vit_base_patch16_clip_224.openai and pass `--set model.weights=FILE`"
)


def _download() -> str:
    import open_clip

    with downloading("OpenAI's CLIP ViT-B/16", _REMEDY):
        return open_clip.download_pretrained(open_clip.get_pretrained_cfg("ViT-B-16-quickgelu", "openai"))


class ClipViT(nn.Module):
    """CLIP's vision transformer under a linear head.

    Parameters
    ----------
    pretrained
        Whether to start from pretrained weights. If false, it starts from random ones.
    weights
        A local open_clip checkpoint, of a whole model or of its image tower, that was trained with QuickGELU.
        If unset, open_clip downloads `ViT-B-16-quickgelu` with the tag `openai`.
    resolution
        The side of the square to which each image is resized, in pixels. At any size but 224, the pretrained
        position embeddings are resampled.
    patch_size
        The side of each patch of the image, in pixels.
    width
        The width of the transformer.
    depth
        The number of transformer layers.
    heads
        The number of attention heads.
    embedding_width
        The width of CLIP's image embedding, which the head reads.
    """

    def __init__(
        self,
        task: TaskInfo,
        *,
        pretrained: bool = True,
        weights: str | None = None,
        resolution: int = 224,
        patch_size: int = 16,
        width: int = 768,
        depth: int = 12,
        heads: int = 12,
        embedding_width: int = 512,
    ) -> None:
        from open_clip.transformer import QuickGELU, VisionTransformer

        super().__init__()
        at_least(1, resolution=resolution, patch_size=patch_size, width=width, depth=depth)
        at_least(1, heads=heads, embedding_width=embedding_width)
        multiple_of(patch_size, "the patch size", resolution=resolution)
        multiple_of(heads, "the number of heads", width=width)
        self.preprocessing = Preprocessing(
            size=(resolution, resolution),
            interpolation="bicubic",
            mean=(0.48145466, 0.4578275, 0.40821073),
            std=(0.26862954, 0.26130258, 0.27577711),
        )
        # OpenAI's weights load into a tower with ordinary GELU too, which is a different model.
        self.tower = VisionTransformer(
            resolution, patch_size, width, depth, heads, 4.0, output_dim=embedding_width, act_layer=QuickGELU
        )
        self.head = nn.Linear(embedding_width, task.n_answers)
        if pretrained:
            self._load(_download() if weights is None else weights)

    def _load(self, path: str) -> None:
        from timm.layers import resample_abs_pos_embed

        state = read_weights(path)[0]
        state = {k.removeprefix("visual."): v for k, v in state.items() if k.startswith("visual.")} or state
        positions = state.get("positional_embedding", torch.empty(0))
        if positions.ndim == 2 and len(positions) > 1 and math.sqrt(len(positions) - 1).is_integer():
            grid = list(self.tower.grid_size)
            state["positional_embedding"] = resample_abs_pos_embed(positions[None], grid)[0]
        load_weights(self.tower, state, path, "a CLIP vision transformer in open_clip's layout")

    def forward(self, images: Tensor) -> Tensor:
        tower = self.tower
        tokens = tower.conv1(images).flatten(2).mT
        tokens = torch.cat([tower.class_embedding.to(tokens.dtype).expand(len(tokens), 1, -1), tokens], dim=1)
        tokens = tower.ln_pre(tokens + tower.positional_embedding)
        *blocks, last = tower.transformer.resblocks
        for block in blocks:
            tokens = block(tokens)
        # Only the class token is read, so the last block computes no other.
        context = last.ln_1(tokens)
        token = tokens[:, 0] + last.attention(context[:, :1], context, context)[:, 0]
        token = token + last.mlp(last.ln_2(token))
        return self.head(tower.ln_post(token) @ tower.proj)
