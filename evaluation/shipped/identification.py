"""Search among CelebA's test people, and for one of them in a crowd."""

from evaluation.catalogue import FACES, evaluate, summary, table
from evaluation.cells import NAMES, Rows, against_sface, percent, span
from evaluation.result_files import read

evaluate(__name__, "identification", "identification CELEBA", (*FACES, "portrait"), minutes=13)
evaluate(__name__, "crowd", "crowd CELEBA", (*FACES, "portrait"), minutes=4, sharing="none")  # which takes times


@summary("search", rank=10)
def identification_summary() -> Rows:
    names = {"clean": "[The right person comes first](#identification)", "16px": "The same with a probe of 16 px"}
    return [
        [name, *against_sface(read("identification"), lambda r: percent(r["rank_1"]), damage=damage)]
        for damage, name in names.items()
    ]


@summary("search", rank=20)
def crowd_summary() -> Rows:
    return [["[One person is found among 100](#one-person-in-a-crowd)", percent(read("crowd")[0]["accuracy"]), "–"]]


@table
def identification() -> Rows:
    rows = [["", "Probe", "Rank 1", "Rank 5", "TPIR at FPIR 1%", "At `search`'s thresholds: TPIR", "FPIR"]]
    for r in read("identification"):
        metrics = [span(r[name], *r["intervals"][name]) for name in ("rank_1", "rank_5", "tpir")]
        shipped = [percent(r["at_threshold"][name]) if "at_threshold" in r else "–" for name in ("tpir", "fpir")]
        rows.append([NAMES[r["system"]], r["damage"], *metrics, *shipped])
    return rows


@table
def impostors() -> Rows:
    shares = {r["damage"]: r["fpir_by_size"] for r in read("identification") if "fpir_by_size" in r}
    header = ["Probe", *(f"{int(size):,} faces" for size in shares["clean"])]
    return [header, *([damage, *(percent(share, 2) for share in row.values())] for damage, row in shares.items())]


@table
def crowd() -> Rows:
    (r,) = read("crowd")
    row = [
        str(r["grids"]),
        span(r["accuracy"], *r["interval"]),
        percent(r.get("unnormalised_accuracy")),
        f"{r['faces_found']:.1f}",
        f"{r['median_seconds']:.2f}",
    ]
    return [["Grids", "Person found", "The same, unnormalised", "Faces detected in a grid", "Seconds a grid"], row]
