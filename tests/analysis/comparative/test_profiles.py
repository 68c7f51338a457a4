"""Whom a subject resembles, with planted profiles and textbook values."""

import json

import numpy as np
import pandas as pd
import pytest
from scipy import stats
from statsmodels.stats.multitest import multipletests
from written_runs import hits, write_run

import cogrel
from cogrel.analysis.comparative.profiles.correlations import correlation, difference

K = 24
NAMES = [f"level-{k}" for k in range(K)]
# Waves are exactly uncorrelated with each other, and have no outliers.
WAVES = np.array([np.cos(2 * np.pi * (k * np.arange(K) / K + 0.1 * k)) for k in (1, 3, 7)])
CROWS, CHILDREN = 0.7 + 0.2 * WAVES[0], 0.7 + 0.2 * WAVES[1]
LAYERS = {
    "net [model.layer=2]": 0.7 + 0.2 * WAVES[0] + 0.04 * WAVES[2],
    "net [model.layer=10]": CHILDREN[::-1],
}
# Shrout & Fleiss (1979), table 2: six targets by four judges, whose ICC(3, k) is .909.
RATINGS = np.array([[9, 2, 5, 8], [6, 1, 3, 2], [8, 4, 6, 8], [7, 1, 2, 6], [10, 5, 6, 9], [6, 2, 4, 7]]) / 10


def table(scores, names=NAMES, **more):
    """Lay out subjects by conditions as a row for each."""
    rows = [
        {"subject": subject, "condition": name, "accuracy": value}
        for subject, own in enumerate(np.atleast_2d(scores))
        for name, value in zip(names, own, strict=False)
    ]
    return pd.DataFrame(rows).assign(**more)


def group(means, name, *, n=8, noise=0.04, seed=0, **more):
    scores = means + np.random.default_rng(seed).normal(0, noise, (n, len(means)))
    return table(scores.clip(0, 1), group=name, **more)


def run(folder, model, means, names=NAMES, n=1000, **more):
    write_run(folder, model, {name: hits(p, n) for name, p in zip(names, means, strict=False)}, **more)
    return folder


def noted(found, text):
    return any(text in note for note in found.notes)


def of_models(found, name="resemblance"):
    return found.tables[name].query("scale != ''")


BOTH = pd.concat([group(CROWS, "crows"), group(CHILDREN, "children", seed=1)], ignore_index=True)


@pytest.fixture(scope="module", autouse=True)
def counts_only():
    """Profiles need no responses, and writing and pairing them would take most of the time."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("written_runs.write_responses", lambda *_, **__: None)
        patch.setattr("cogrel.analysis.comparative.comparison.consistency", lambda *_: [])
        patch.setattr("cogrel.analysis.comparative.same_trials.matches", lambda *_: [])
        yield


@pytest.fixture(scope="module")
def results(tmp_path_factory):
    folder = tmp_path_factory.mktemp("results")
    for model, means in LAYERS.items():
        run(folder, model, means)
    return folder


@pytest.fixture(scope="module")
def one(tmp_path_factory):
    return run(tmp_path_factory.mktemp("one"), "net", CROWS[:6])


def test_williams_t_is_steigers_and_an_outlier_widens_the_interval():
    # Steiger's (1980) case A: r of .4 and .5, and .1 between them, in 103 cases, gives t = -0.89.
    waves = np.array([np.cos(2 * np.pi * k * np.arange(103) / 103) for k in (1, 5, 23)])
    x, a, b = np.linalg.cholesky([[1, 0.4, 0.5], [0.4, 1, 0.1], [0.5, 0.1, 1]]) @ waves
    found = difference(x, a, b)
    assert [found.t, found.df, found.p] == pytest.approx([-0.89, 100, 0.37], abs=0.006)
    assert correlation(x, a)[1:3] == pytest.approx(tuple(stats.pearsonr(x, a).confidence_interval()))
    x, y = np.r_[WAVES[0], 20], np.r_[WAVES[1], 20]
    assert correlation(x, y).low < 0 < 0.9 < stats.pearsonr(x, y).confidence_interval().low


def test_the_planted_group_is_found_and_every_layer_counts_in_the_correction(results):
    found = cogrel.compare(results, data=BOTH, task="sd")
    rows, means = found.tables["resemblance"], BOTH.pivot_table("accuracy", "condition", "group").loc[NAMES]
    assert len(of_models(found)) == 4
    for row in of_models(found).itertuples():
        assert row.r == pytest.approx(stats.pearsonr(LAYERS[row.subject].round(3), means[row.group])[0])
    assert rows["p_holm"].tolist() == pytest.approx(multipletests(rows["p"], method="holm")[1])
    nearer = found.tables["nearer"].set_index("subject")
    assert nearer.loc["net [model.layer=2]", "verdict"] == "nearer crows"
    assert nearer["p_holm"].tolist() == pytest.approx(multipletests(nearer["p"], method="holm")[1])
    assert noted(found, "overstates") and "Williams" in found.methods


def test_the_ceiling_is_the_root_of_cronbachs_alpha(one):
    row = of_models(cogrel.compare(one, data=table(RATINGS.T), task="sd")).iloc[0]
    assert row["ceiling"] ** 2 == pytest.approx(0.909, abs=0.0005)
    # Feldt's interval for these data is .676 to .986.
    assert [row["ceiling_low"] ** 2, row["ceiling_high"] ** 2] == pytest.approx([0.676, 0.986], abs=0.02)


def test_between_subjects_the_ceiling_is_that_of_a_one_way_anova(one):
    data = table(RATINGS.T).assign(subject=range(RATINGS.size))
    row = of_models(cogrel.compare(one, data=data, task="sd")).iloc[0]
    assert row["ceiling"] ** 2 == pytest.approx(0.443, abs=0.0005)  # Their ICC(1, k).
    assert "group may be noise" in row["caution"]


def test_a_noisier_group_is_not_taken_to_be_further(tmp_path):
    # Both have the model's own profile. The second's mean adds a wave that its subjects' spread accounts for.
    signs = np.array([[1], [-1]])
    quiet = CROWS + 0.01 * WAVES[1] + 0.01 * signs * WAVES[2]
    noisy = CROWS - 0.2 + 0.12 * WAVES[1] + 0.12 * signs * WAVES[2]
    data = pd.concat([table(quiet, group="a"), table(noisy, group="b")], ignore_index=True)
    row = cogrel.compare(run(tmp_path, "net", CROWS), data=data, task="sd").tables["nearer"].iloc[0]
    assert row["r_a"] - row["r_b"] > 0.14 and abs(row["difference"]) < 0.005
    assert row["verdict"] == "undecided"


def test_a_group_that_does_not_agree_gets_no_verdict(results):
    guessers = table(0.6 + 0.1 * WAVES, group="guessers")
    found = cogrel.compare(results, data=pd.concat([group(CROWS, "crows"), guessers]), task="sd")
    assert set(found.tables["nearer"]["basis"]) == {"none: guessers not shown to be reliable"}
    assert found.tables["nearer"]["p"].isna().all() and noted(found, "says nothing: guessers on sd")


def test_each_pair_uses_the_conditions_that_it_shares(results):
    some = group(CHILDREN[:10], "children", names=[name.replace("-", " ").title() for name in NAMES])
    data = pd.concat([group(CROWS, "crows"), some, group([0.5], "children", names=["dusk"])])
    found = cogrel.compare(results, data=data, task="sd")
    assert of_models(found).groupby("group")["conditions"].max().to_dict() == {"children": 10, "crows": K}
    row, crows = found.tables["nearer"].set_index("subject").loc["net [model.layer=2]"], data.iloc[: 8 * K]
    means = crows.groupby("condition")["accuracy"].mean()[NAMES[:10]]
    assert (row["conditions"], row["b"]) == (10, "crows")
    assert row["r_b"] == pytest.approx(stats.pearsonr(LAYERS["net [model.layer=2]"][:10].round(3), means)[0])
    assert noted(found, "of children, which are left out of r: dusk")


@pytest.mark.parametrize(
    ("means", "caution", "interval"),
    [
        ([1, 1, 1, 1, 1, 1], "flat profile", [np.nan, np.nan]),
        ([1, 1, 1, 1, 1, 0.5], "rests on one condition", [-1, 1]),
        (CROWS[:6].round(3), "exactly in line", [np.nan, np.nan]),
    ],
)
def test_profiles_that_cannot_give_an_interval_get_none(one, means, caution, interval):
    found = cogrel.compare(one, data=table([means, means]), task="sd")
    row = of_models(found).iloc[0]
    assert caution in row["caution"] and not row["p"] < 1
    assert [row["low"], row["high"]] == pytest.approx(interval, nan_ok=True)
    assert json.loads(found.render("json"))["resemblance"]


def test_three_conditions_are_too_few(one):
    found = cogrel.compare(one, data=group(CROWS[:3], "crows"), task="sd")
    assert "resemblance" not in found.tables and noted(found, "no r for: net with crows on sd")


def test_a_model_at_chance_is_marked_even_if_its_seeds_agree(tmp_path):
    for seed in range(3):
        run(tmp_path, "net", 0.5 + 0.02 * WAVES[0], n=200, seed=seed)
    assert set(of_models(cogrel.compare(tmp_path, data=BOTH, task="sd"))["caution"]) == {
        "subject may be noise"
    }


def test_one_animal_has_a_ceiling_only_if_its_trials_were_counted(one):
    scores = RATINGS[:, 0]
    counted = of_models(cogrel.compare(one, data=table(scores, n_trials=50), task="sd")).iloc[0]
    assert counted["ceiling"] ** 2 == pytest.approx(
        1 - np.mean(scores * (1 - scores)) / 49 / scores.var(ddof=1)
    )
    assert (
        of_models(cogrel.compare(one, data=table(scores), task="sd"))["caution"].item()
        == "reliability unknown"
    )


def test_a_chance_level_that_varies_makes_no_resemblance(tmp_path):
    chance = np.tile([0.5, 0.1], K // 2)
    ours, theirs = (chance + (1 - chance) * (0.3 + 0.1 * wave) for wave in WAVES[:2])
    write_run(
        tmp_path,
        "net",
        {n: (hits(p, 5000), {"chance": c}) for n, p, c in zip(NAMES, ours, chance, strict=True)},
    )
    assert stats.pearsonr(ours, theirs)[0] > 0.8
    data = table([theirs - 0.01, theirs + 0.01])
    # With no task, the data's chance is unknown, and is taken to be the model's.
    for own in (data.assign(chance=np.tile(chance, 2), task="sd"), data):
        found = cogrel.compare(tmp_path, data=own)
        assert of_models(found)["r"].item() == pytest.approx(0, abs=0.002)
        assert noted(found, "corrected for guessing")
    assert noted(found, "names of their conditions alone")


def test_a_group_with_another_chance_level_has_the_same_r(one):
    even, other = (cogrel.compare(one, data=table(RATINGS.T, chance=c), task="sd") for c in (0.5, 0.1))
    columns = ["r", "low", "high", "ceiling"]
    assert of_models(other)[columns].to_numpy() == pytest.approx(of_models(even)[columns].to_numpy())
    assert noted(other, "not their means") and not noted(even, "not their means")


def test_another_task_or_measure_is_not_compared(one):
    for data in (
        group(CROWS, "crows", task="mts"),
        group(CROWS, "crows").rename(columns={"accuracy": "relational"}),
    ):
        assert "resemblance" not in cogrel.compare(one, data=data).tables


def test_a_profile_over_tasks_meets_the_shipped_adults_and_a_labs_own(tmp_path):
    adults = cogrel.compare().tables["benchmarks"].query("task != 'intruder'").set_index("task")["mean"][:10]
    ours = (adults - 0.3 + 0.05 * WAVES[2, :10]).round(2)
    for task, score in ours.items():
        write_run(
            tmp_path, "net", {"cvr/contours": hits(score)}, task=task, suite="cvr", family="cvr/contours"
        )
    data = group(CROWS[:10], "crows", names=ours.index).rename(columns={"condition": "task"})
    rows = cogrel.compare(tmp_path, data=data).tables["resemblance"].set_index(["subject", "group"])
    assert set(rows["task"]) == {"cvr/*"} and ("crows", "published adults") in rows.index
    assert rows.at[("net", "published adults"), "r"] == pytest.approx(ours.corr(adults))
    assert rows.at[("net", "crows"), "r"] == pytest.approx(ours.corr(data.groupby("task")["accuracy"].mean()))


def test_imported_participants_are_a_group_like_any_other(tmp_path):
    families = ["original", "regular", "lines", "open", "filled"]
    cogrel.export_experiment("sd", out=tmp_path / "e", n=4, practice=0, test_families=families, format="png")
    cogrel.import_experiment(
        tmp_path / "e", cogrel.simulate_experiment(tmp_path / "e", n=5), out=tmp_path / "r"
    )
    found = cogrel.compare(run(tmp_path / "r", "net", CROWS, families))
    theirs = found.tables["conditions"].set_index("condition")["mean"][families]
    row = found.tables["resemblance"].iloc[0]
    assert row["group"] == "participants (simulated)"
    assert row["r"] == pytest.approx(stats.pearsonr(CROWS[:5].round(3), theirs)[0])


def test_the_report_shows_the_figure_with_its_credit_and_names_as_text(tmp_path):
    shapes = cogrel.compare().tables["benchmarks"].query("group == 'baboons'")
    about = {"task": "intruder", "suite": "quadrilaterals", "family": "quadrilaterals/all"}
    run(tmp_path, r"<b>$\net$</b>", shapes["mean"].round(2), shapes["condition"], **about)
    run(tmp_path, "perfect", np.ones(11), shapes["condition"], **about)
    html = cogrel.report(tmp_path, audit="none").read_text(encoding="utf-8")
    section = html[html.index('id="profiles"') : html.index('id="stimuli"')]
    assert "figures/profiles.png" in section and "doi:10.7554/eLife.106464" in section
    assert "flat profile" in section
    assert "&lt;b&gt;" in section and "<b>$" not in html
