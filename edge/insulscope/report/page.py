"""The report as one HTML page."""

import os
from collections import Counter
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from insulscope._util.progress import progress
from insulscope.errors import UserError, explain
from insulscope.plots import pages
from insulscope.plots.evidence import EvidencePlots, plot_evidence
from insulscope.report import sketch
from insulscope.report.assessment import AssetAssessment, Missed
from insulscope.report.levels import conditions
from insulscope.report.rules import Rule
from insulscope.store.archive import Archive
from insulscope.store.labels import label_text
from insulscope.store.text import construction_text, time_text

TITLE = "Insulator inspection report"
_USUAL_ACTIONS = ("replace", "wash", "revisit")
_MOST_PLOTTED = 100
# Longer lists start folded, since a browser takes seconds to lay out ten thousand rows.
_OPEN_ROWS = 500
_MOST_THREADS = 8


def to_html(
    archive: Archive,
    assessments: Sequence[AssetAssessment],
    missed: Sequence[Missed],
    rules: list[Rule],
) -> str:
    """Return the page, with the evidence of the worst hundred."""
    worst = [each for each in assessments if each.needs_action][:_MOST_PLOTTED]
    with ThreadPoolExecutor(min(os.cpu_count() or 1, _MOST_THREADS)) as threads:
        shown = threads.map(partial(_plots_or_reason, archive), worst)
        plots = list(progress(shown, "evidence", len(worst)))
    # The headline figures count simulated assets only if there are no others.
    simulated = bool(assessments) and all(each.record.simulated for each in assessments)
    ranked = list(enumerate(assessments, 1))
    counted = [pair for pair in ranked if pair[1].record.simulated == simulated]
    work = [pair for pair in counted if pair[1].needs_action]
    # An earlier quiet visit does not excuse an asset that the route asked for again.
    due = {each.asset.name for each in missed}
    quiet = [each for _, each in counted if not each.needs_action and each.asset.name not in due]
    records = [one for _, each in counted for visit in each.history for one in visit.inspections]
    on_map = [
        *((each.asset, each.rule.action, rank) for rank, each in work),
        *((each.asset, "missed", 0) for each in missed),
        *((each.asset, "none", 0) for each in quiet),
    ]
    return pages.render(
        __package__,
        "report.html",
        title="SIMULATED: " * simulated + TITLE,
        archive=archive,
        simulated=simulated,
        records=records,
        days=sorted({each.time.date() for each in records if each.clock_trusted}),
        actions=dict.fromkeys(_USUAL_ACTIONS, 0) | Counter(each.rule.action for _, each in work),
        work=work,
        missed=missed,
        quiet=quiet,
        set_apart=ranked[len(counted) :],
        plots=dict(zip((rank for rank, each in ranked if each.needs_action), plots, strict=False)),
        ranked=dict(ranked),
        rules=rules,
        open_rows=_OPEN_ROWS,
        on_map=on_map,
        map=sketch.sketch([asset for asset, _, _ in on_map]),
        map_size=(sketch.WIDTH, sketch.HEIGHT),
        time_text=time_text,
        construction_text=construction_text,
        label_text=label_text,
        conditions=conditions,
    )


def _plots_or_reason(archive: Archive, assessment: AssetAssessment) -> EvidencePlots | str:
    """Return the plots of a reading's evidence, or the reason that there are none."""
    reading = assessment.reading
    try:
        found = reading.evidence and plot_evidence(archive.evidence_for(reading.evidence), reading)
    except (UserError, OSError) as error:
        return explain(error)
    return found or "Too little signal was kept to show."
