"""The tables of docs/search-results.md."""

from cells import NAMES, Rows, percent, span
from result_files import read


def identification() -> Rows:
    rows = [["", "Probe", "Rank 1", "Rank 5", "TPIR at FPIR 1%", "At `search`'s thresholds: TPIR", "FPIR"]]
    for r in read("identification"):
        figures = [span(r[name], *r["intervals"][name]) for name in ("rank_1", "rank_5", "tpir")]
        shipped = [percent(r["at_threshold"][name]) if "at_threshold" in r else "–" for name in ("tpir", "fpir")]
        rows.append([NAMES[r["system"]], r["damage"], *figures, *shipped])
    return rows


def impostors() -> Rows:
    shares = {r["damage"]: r["fpir_by_size"] for r in read("identification") if "fpir_by_size" in r}
    header = ["Probe", *(f"{int(size):,} faces" for size in shares["clean"])]
    return [header, *([damage, *(percent(share, 2) for share in row.values())] for damage, row in shares.items())]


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


def search_speed() -> Rows:
    records = read("search-speed")
    lines = {
        "Search": "{search}",
        "One face, ms": "{query_ms:.2f}",
        "The same, FAISS flat": "{flat_query_ms:.2f}",
        "200 faces at once, ms each": "{batch_ms:.2f}",
        "The same, FAISS flat ": "{flat_batch_ms:.2f}",
        "Recall at 10: people in the gallery / strangers": "{recall_enrolled:.3f} / {recall_strangers:.3f}",
        "One description / with a face, ms": "{text_ms:.0f} / {both_ms:.0f}",
        "Whole `search --image` process, ms": "{search_process_ms:.0f}",
        "Its peak memory, MB": "{search_process_megabytes:.0f}",
        "Whole `index add` process for one photo, ms": "{add_process_ms:.0f}",
        "Removing three photos, ms": "{remove_ms:,.0f}",
        "Embedded faces added a second": "{faces_added_a_second:,.0f}",
        "On disk, MB": "{megabytes_on_disk:.0f}",
    }
    rows = [[name.strip(), *(cell.format(**r) for r in records)] for name, cell in lines.items()]
    return [["Faces", *(f"{r['faces']:,}" for r in records)], *rows]


def migration() -> Rows:
    cells: dict[str, list[str]] = {}
    records = read("migration")
    for r in records:
        cells.setdefault(r["stored"].capitalize(), []).extend(
            [percent(r["tar"]), f"{r['false_accepts'] / r['far']:.1f}"]
        )
    queries = dict.fromkeys(r["query"] for r in records)
    header = [f"Query {query}: {figure}" for query in queries for figure in ("matches", "times the promise")]
    return [["Stored vectors", *header], *([name, *row] for name, row in cells.items())]


TABLES = (identification, impostors, crowd, migration, search_speed)
