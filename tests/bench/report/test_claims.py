from cptool.bench.report.outputs import write_statistics
from tests.bench.made_up import repeats, saved

YES, NO, UNTESTED = "holds", "does not hold", "not tested"


def claims(rows, folder):
    saved([row | {"dataset": "movielens-1m"} for row in rows], folder)
    return [line[2:] for line in write_statistics(folder).claims.rows]


def test_each_claim_has_a_verdict_under_each_protocol(tmp_path):
    rows = [
        *repeats("bscp1", [0.59, 0.61]),
        *repeats("bscp1", [0.59, 0.61], rank=8, seconds=2),
        *repeats("bscp2", [0.699, 0.701], seconds=5),
        *repeats("bscp2", [0.8, 0.8], nodes=1),
        *repeats("bscp2", [0.1, 0.1], quadrature="tabulated"),
        *repeats("bass-tucker", [0.98, 1.02], batch_size=1),
        *repeats("bass-tucker", [0.5, 0.5]),
        *repeats("cp-als-zero", [2.0, 2.1]),
        *repeats("cp-als", [0.6, 0.7]),
    ]
    paper, strongest, measured = zip(*claims(rows, tmp_path), strict=True)
    assert paper == (YES, YES, YES, UNTESTED, YES, YES, YES, NO, YES, NO, UNTESTED)
    assert strongest == (NO, NO, NO, UNTESTED, "in part: against CP-ALS", *paper[5:])
    assert measured[2] == (
        "The paper's protocol: by 40.0% at rank 3. The strongest baselines: by -20.0% at rank 3"
    )
    assert "derived from the paper's prose" in (tmp_path / "tables/claims.md").read_text()


def test_every_rank_is_judged_and_no_protocol_borrows_the_others_runs(tmp_path):
    rows = [
        row
        for rank, score in {3: 0.5, 5: 0.9, 8: 0.5}.items()
        for row in repeats("bscp1", [score], rank=rank) + repeats("cp-als-zero", [0.7], rank=rank)
    ]
    assert claims(rows, tmp_path)[0][:2] == ["in part: at rank 3, 8", UNTESTED]
    tuned = repeats("bscp1", [0.5]) + repeats("ct-cp", [0.7]) + repeats("ct-cp", [0.4], ridge=3)
    assert claims(tuned, tmp_path)[0][:2] == [UNTESTED, NO]


def test_a_claim_that_partly_holds_says_how_far(tmp_path):
    rivals = {"cp-als-zero": 2.0, "cp-wopt": 0.4, "bass-tucker": 0.6}
    rows = [it for name in rivals for it in repeats(name, [rivals[name]])]
    rows[-1]["batch_size"] = 1
    found = claims(rows + repeats("bscp1", [0.5]), tmp_path)
    assert (found[0][0], found[2][0]) == ("in part: against CP-ALS", "in part: by less")
