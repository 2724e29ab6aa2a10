"""Regenerate the counterparts of both papers' result tables, from the simulator.

Run it again to resume. The default settings are short; --full takes the papers' own, and days.
"""

import argparse
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from insulscope.cli.options import add_seed, positive_integer, positive_number
from insulscope.models import Model
from insulscope.sensors import Sensor
from insulscope.simulator import design, write_dataset
from insulscope_host.architectures.base import TrainingOptions
from insulscope_host.datasets import Dataset, choose_targets, load_dataset
from insulscope_host.evaluation.comparison import Plan, compare
from insulscope_host.evaluation.evaluate import evaluate
from insulscope_host.evaluation.protocols import BY_SPECIMEN, BY_WINDOW
from insulscope_host.evaluation.significance import statistics
from insulscope_host.evaluation.trials import code_hash
from insulscope_host.reports.comparison import comparison_report
from insulscope_host.reports.document import Report
from insulscope_host.reports.evaluation import evaluation_report
from insulscope_host.reports.significance import statistics_report
from insulscope_host.training.trainer import train_model
from insulscope_host.training.workflow import prepare

# The icing paper's hardest configuration.
_SHORT_RUN_CONFIGURATION = "porcelain-3-50kv"
_SHORT_EPOCHS, _SHORT_IMAGE_SIZE, _SHORT_FOLDS = 3, 32, 2
# The other insulators are only for testing, so a tenth of the paper's length is enough.
_OTHER_SECONDS, _OTHER_SETS = 5, 3


@dataclass(frozen=True)
class Study:
    """One run's folder and settings. None stands for the papers' own."""

    folder: Path
    seed: int
    seconds: float | None
    epochs: int | None
    image_size: int | None
    is_full: bool

    def ultrasound_table_2(self) -> Report:
        """Both scalings by both protocols, and the sweep."""
        plan = Plan(("paper-linear", "paper"), TrainingOptions(self.seed), by=["case"], sweep=True)
        return self._compare(self._dataset(Sensor.ULTRASOUND), plan)

    def ultrasound_tables_3_and_4(self) -> Report:
        """Accuracy by case, and after the double check, on the recordings trained on."""
        return self._evaluate(self._dataset(Sensor.ULTRASOUND))

    def ultrasound_other_insulators(self) -> Report:
        """The same model on insulators that it never saw, which the paper did not try."""
        return self._evaluate(self._dataset(Sensor.ULTRASOUND, others=True))

    def icing_table_2(self) -> Report:
        """The statistical tests of each configuration."""
        dataset = self._dataset(Sensor.LEAKAGE)
        targets = choose_targets(dataset)
        results = statistics(dataset, targets, ["configuration"], self.seed)
        return statistics_report(results, dataset, targets)

    def icing_table_3(self) -> Report:
        """The paper's network, one model a configuration."""
        options = TrainingOptions(self.seed, self.epochs)
        plan = Plan(["paper"], options, per="configuration", by=["material"])
        return self._compare(self._dataset(Sensor.LEAKAGE), plan)

    def icing_table_4(self) -> Report:
        """The paper's network against the three image networks."""
        dataset = self._dataset(Sensor.LEAKAGE)
        if not self.is_full:
            values = enumerate(dataset.values("configuration"))
            dataset = dataset.subset(n for n, value in values if value == _SHORT_RUN_CONFIGURATION)
        options = TrainingOptions(self.seed, self.epochs, self.image_size)
        names = ("paper", "alexnet", "googlenet", "resnet50")
        return self._compare(dataset, Plan(names, options, [BY_WINDOW], per="configuration"))

    def icing_other_insulators(self) -> Report:
        """One model for all configurations, on strings that it never saw."""
        # An epoch over all 21 configurations has ten times the steps of one over one.
        epochs, folds = (self.epochs, 5) if self.is_full else (1, _SHORT_FOLDS)
        plan = Plan(["paper"], TrainingOptions(self.seed, epochs), [BY_SPECIMEN], folds)
        return self._compare(self._dataset(Sensor.LEAKAGE), plan)

    def _dataset(self, sensor: Sensor, *, others: bool = False) -> Dataset:
        folder = self.folder / "data" / (f"other-{sensor}" if others else sensor)
        if not (folder / "manifest.csv").exists():
            shutil.rmtree(folder, ignore_errors=True)
            recordings = design(
                sensor,
                paper=True,
                seed=self.seed + others,
                specimens=_OTHER_SETS if others else 1,
                seconds=self.seconds or (_OTHER_SECONDS if others else None),
            )
            write_dataset(folder, recordings)
        return load_dataset(folder)

    def _compare(self, dataset: Dataset, plan: Plan) -> Report:
        targets = choose_targets(dataset)
        results = compare(dataset, targets, plan, self.folder / "progress")
        return comparison_report(results, dataset, targets, plan.by)

    def _evaluate(self, dataset: Dataset) -> Report:
        job = prepare(
            self._dataset(Sensor.ULTRASOUND), (), "paper-linear", TrainingOptions(self.seed)
        )
        rows = ~job.held_out, job.held_out
        trained = train_model(
            job.architecture, job.features, job.targets, *rows, job.split, strict=False
        )
        model = Model(trained.content, "paper-linear")
        return evaluation_report(evaluate(model, dataset, ["case"]), model, dataset, ["case"])


STEPS: dict[str, Callable[[Study], Report]] = {
    step.__name__.replace("_", "-"): step
    for step in (
        Study.ultrasound_table_2,
        Study.ultrasound_tables_3_and_4,
        Study.ultrasound_other_insulators,
        Study.icing_table_2,
        Study.icing_table_3,
        Study.icing_table_4,
        Study.icing_other_insulators,
    )
}


def main(argv: list[str] | None = None) -> None:
    """Run each step that has not been finished with these settings and this code."""
    parser = argparse.ArgumentParser(prog="python -m insulscope_host.papers", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=STEPS, metavar="STEP", help=", ".join(STEPS))
    parser.add_argument("--out", type=Path, default=Path("build", "papers"), metavar="DIR")
    parser.add_argument("--full", action="store_true", help="the papers' own settings")
    parser.add_argument("--epochs", type=positive_integer, help="of the icing networks")
    parser.add_argument("--image-size", type=positive_integer, help="of the image networks")
    parser.add_argument("--seconds", type=positive_number, help="shorten each recording to this")
    add_seed(parser)
    given = parser.parse_args(argv)
    settings = {
        "seed": given.seed,
        "seconds": given.seconds,
        "epochs": given.epochs or (None if given.full else _SHORT_EPOCHS),
        "image_size": given.image_size or (None if given.full else _SHORT_IMAGE_SIZE),
    }
    # Each choice of settings and state of the code has a folder, so that no result is stale.
    words = [f"{name}-{value:g}" for name, value in settings.items() if value is not None]
    folder = given.out / "_".join(["full" if given.full else "short", *words, code_hash()[:8]])
    study = Study(folder, **settings, is_full=given.full)
    for name in given.only or STEPS:
        page, text = folder / f"{name}.html", folder / f"{name}.txt"
        if not text.exists():
            print(f"Working on {name}.", flush=True)
            report = STEPS[name](study)
            report.write(page)
            text.write_text(report.text() + "\n", encoding="utf-8")
        print(f"{page}, and .txt", flush=True)


if __name__ == "__main__":
    main()
