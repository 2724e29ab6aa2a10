"""evaluate, compare and stats as users run them, on the ultrasound paper's model."""

import json
import shutil

import numpy as np
import pytest
import soundfile

from insulscope_host import papers
from insulscope_host.architectures import paper_ultrasound
from insulscope_host.evaluation import comparison, trials
from insulscope_host.reports.document import Report
from insulscope_host.training import features
from tests.host.harness.made import RATE_HZ, write_current, write_manifest, write_noise

# Two quiet conditions beside two that are 60 times louder, which linear int8 would merge.
RMS = {("no", "no"): 0.001, ("no", "yes"): 0.0017, ("yes", "no"): 0.05, ("yes", "yes"): 0.1}
HOSTILE = "<script>$x^$</script>"


def write_four_conditions(folder, sets, seed):
    rows = ["file,specimen,perforated,contaminated,material"]
    for number in range(sets):
        for case, ((perforated, contaminated), rms) in enumerate(RMS.items()):
            name = f"{seed}-{number}-{case}"
            write_noise(folder / f"{name}.wav", [seed, number, case], rms, seconds=0.5)
            material = HOSTILE if number else "glass"
            rows.append(f"{name}.wav,{name},{perforated},{contaminated},{material}")
    return write_manifest(folder, *rows)


@pytest.fixture(scope="module")
def taught(tmp_path_factory):
    return write_four_conditions(tmp_path_factory.mktemp("taught"), sets=3, seed=0)


@pytest.fixture(scope="module")
def model(cli, taught, tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "paper.tflite"
    outcome = cli("train", taught, "--architecture", "paper", "--out", path)
    assert outcome.status == 0, outcome.err
    return path


@pytest.fixture
def fresh(tmp_path):
    return write_four_conditions(tmp_path / "fresh", sets=2, seed=1)


def json_of(cli, *words):
    outcome = cli(*words, "--json")
    assert outcome.status == 0, outcome.err
    return json.loads(outcome.out)


def add_row(folder, row):
    write_manifest(folder, (folder / "manifest.csv").read_text().strip(), row)


def test_quiet_cases_survive_int8_on_the_edge(cli, model, fresh):
    result = json_of(cli, "evaluate", model, fresh)
    assert (result["overlap"], result["cautions"], result["specimens"]) == (None, [], 8)
    assert result["targets"]["condition"]["windows"]["confusion"] == (20 * np.eye(4, 5)).tolist()
    contaminated = result["targets"]["contaminated"]
    assert contaminated["count"] == 4
    assert contaminated["double_check"][3]["median_seconds_to_verdict"] == 0.2
    assert contaminated["by"]["material"]["glass"]["recordings"]["count"] == 4


def test_evaluate_counts_the_votes_that_inspect_does(cli, model, fresh):
    samples, _ = soundfile.read(fresh / "1-0-1.wav")
    samples[:9600] = 0
    samples[9600:19_200] *= 0.55
    soundfile.write(fresh / "1-0-1.wav", samples, RATE_HZ, "PCM_24")
    seen = json_of(cli, "inspect", fresh / "1-0-1.wav", "--model", model)["findings"]
    result = json_of(cli, "evaluate", model, fresh, "--by", "File")["targets"]["contaminated"]
    assert seen["contaminated"]["votes"] == {"no": 2, "yes": 6}
    assert result["by"]["file"]["1-0-1.wav"]["windows"]["confusion"][1] == [2, 6, 0]


def test_a_training_recording_is_known_under_another_name_and_left_out(cli, model, taught, fresh):
    for number in range(3):
        shutil.copy(taught / f"0-{number}-0.wav", fresh / f"copy{number}.wav")
        add_row(fresh, f"copy{number}.wav,1-0-0,no,no,glass")
    result = json_of(cli, "evaluate", model, fresh)
    assert result["overlap"]["left_out"]
    assert result["targets"]["perforated"]["recordings"]["count"] == 7
    assert "overlaps the model's training recordings" in result["cautions"][0]


def test_a_dataset_of_training_specimens_alone_says_so_in_its_title(cli, model, taught, tmp_path):
    shutil.copytree(taught, tmp_path / "again")
    lines = (taught / "manifest.csv").read_text().splitlines()
    rows = [line.replace(line.split(",")[1] + ",", "one,") for line in lines[1:]]
    said = cli("evaluate", model, write_manifest(tmp_path / "again", lines[0], *rows)).out
    assert said.startswith("paper.tflite on its own training specimens")


def test_untaught_labels_and_invalid_recordings_are_set_apart(cli, model, fresh):
    write_noise(fresh / "wet.wav", 5, rms=0.05, seconds=0.5)
    write_noise(fresh / "dead.wav", 6, rms=0, seconds=0.5)
    add_row(fresh, "wet.wav,w,yes,wet,glass\ndead.wav,d,no,no,glass")
    result = json_of(cli, "evaluate", model, fresh)
    assert result["untaught"] == {"contaminated": {"wet": {"no": 10}}}
    assert result["invalid"] == {"dead.wav": "silent"}
    assert [each["windows"]["count"] for each in result["targets"].values()] == [90, 80, 80]


def test_a_miss_in_a_partly_clipped_recording_still_counts(cli, model, fresh):
    samples, _ = soundfile.read(fresh / "1-0-0.wav")
    samples[:9600] = np.sign(samples[:9600])
    soundfile.write(fresh / "missed.wav", samples, RATE_HZ, "PCM_24")
    add_row(fresh, "missed.wav,m,yes,no,glass")
    result = json_of(cli, "evaluate", model, fresh)
    assert result["invalid"] == {"missed.wav": "clipped"}
    perforated = result["targets"]["perforated"]
    assert perforated["windows"]["confusion"][1] == [8, 40, 0]
    # As in `inspect`, its calm windows do not make it a verdict.
    shares = perforated["double_check"][3]["recordings"]
    assert shares == pytest.approx({"right": 8 / 9, "wrong": 0, "undecided": 1 / 9})


@pytest.mark.parametrize(
    ("words", "message"),
    [
        (["--by", "materail"], "Did you mean 'material'"),
        (["--rate", "80000"], "row 2: The sample rate of 80000 Hz is too low"),
        (["--sensor", "heterodyne"], "is for ultrasound"),
        (["--out", "manifest.csv"], "not the name of an .html file"),
    ],
)
def test_evaluate_refuses_what_cannot_be_meant(cli, model, fresh, words, message):
    outcome = cli("evaluate", model, fresh, *words)
    assert outcome.status != 0
    assert message in outcome.err


def test_the_page_opens_in_a_browser_and_users_text_stays_text(cli, model, fresh, open_page):
    add_row(fresh, f"odd.wav,odd,no,{HOSTILE},glass")
    write_noise(fresh / "odd.wav", 7)
    assert cli("evaluate", model, fresh, "--out", fresh / "new" / "r.html").status == 0
    page = open_page(fresh / "new" / "r.html")
    assert page.locator("h2").all_inner_texts()[:3] == ["perforated", "contaminated", "condition"]
    assert (page.locator("img").count(), page.locator("script").count()) == (7, 0)
    page.get_by_text("By material").first.click()
    assert page.locator("details").first.get_by_role("cell", name=HOSTILE).is_visible()


def test_an_interrupted_comparison_resumes_and_gives_the_same(cli, taught, tmp_path, monkeypatch):
    def compare(progress, *more):
        words = ("--architecture", "paper", "--folds", 2, "--epochs", 20, "--json", *more)
        return cli("compare", taught, "--progress", tmp_path / progress, *words)

    def without_times(outcome):
        return [each | {"seconds_per_window": 0} for each in json.loads(outcome.out)["results"]]

    unbroken = without_times(compare("unbroken", "--out", tmp_path / "r.html"))
    assert [(each["protocol"], each["models"]) for each in unbroken] == [
        ("specimen", 2),
        ("paper", 1),
    ]
    assert [each["targets"]["perforated"]["windows"]["count"] for each in unbroken] == [120, 24]
    assert "Training curves" in (tmp_path / "r.html").read_text(encoding="utf-8")

    calls, train_model = [], trials.train_model

    def interrupt_the_second(*arguments, **options):
        calls.append(None)
        if len(calls) == 2:
            raise KeyboardInterrupt
        return train_model(*arguments, **options)

    monkeypatch.setattr(trials, "train_model", interrupt_the_second)
    assert compare("broken").status == 130
    assert without_times(compare("broken")) == unbroken
    assert len(calls) == 4
    compare("broken", "--protocol", "paper", "--seed", 1)
    assert len(calls) == 5


def test_a_field_model_is_not_tuned_on_the_specimens_that_test_it(
    cli, taught, tmp_path, monkeypatch
):
    parts = []

    def stop_at_training(architecture, rows, targets, training, held_out, *_, **__):
        parts.extend(set(rows.recording[each].tolist()) for each in (training, held_out))
        raise KeyboardInterrupt

    monkeypatch.setattr(features, "_MOST_COPIES", 0)
    monkeypatch.setattr(trials, "train_model", stop_at_training)
    cli("compare", taught, "--architecture", "field", "--folds", 3, "--progress", tmp_path)
    training, held_out = parts
    assert held_out
    assert training.isdisjoint(held_out)
    assert len(training | held_out) == 8


def test_compare_shows_only_what_two_specimens_allow(cli, tmp_path):
    rows = ["file,specimen,perforated,contaminated,day"]
    for seed, ((perforated, contaminated), rms) in enumerate(RMS.items()):
        write_noise(tmp_path / f"{seed}.wav", seed, rms, seconds=0.25)
        rows.append(f"{seed}.wav,{perforated},{perforated},{contaminated},{seed // 2}")
    write_noise(tmp_path / "dead.wav", 0, rms=0)
    rows.append("dead.wav,third,no,no,0")
    words = ("--architecture", "paper", "--epochs", 1, "--progress", tmp_path / "progress")
    result = json_of(cli, "compare", write_manifest(tmp_path, *rows), *words)
    by_specimen, by_window = (list(each["targets"]) for each in result["results"])
    assert (by_specimen, by_window) == (
        ["contaminated"],
        ["perforated", "contaminated", "condition"],
    )
    said = " ".join(result["cautions"])
    assert "Too few specimens to split 'perforated'" in said
    assert "Left out, with no valid window: dead.wav" in said
    assert "'perforated' coincides with 'day'" in said
    refused = cli("compare", tmp_path, *words, "--target", "perforated", "--protocol", "specimen")
    assert "Too few specimens" in refused.err


def test_compare_trains_a_model_for_each_configuration(cli, taught, tmp_path, monkeypatch):
    monkeypatch.setattr(paper_ultrasound, "_UPDATES", 320)
    words = ("--architecture", "paper", "--protocol", "paper", "--per", "material")
    (result,) = json_of(cli, "compare", taught, *words, "--progress", tmp_path)["results"]
    assert (result["models"], result["settings"]["epochs"]) == (2, "5 to 10")
    groups = result["targets"]["perforated"]["by"]["material"]
    assert {name: each["windows"]["count"] for name, each in groups.items()} == {
        HOSTILE: 16,
        "glass": 8,
    }


def test_stats_tests_each_configuration_at_three_levels(cli, tmp_path):
    rows = ["file,icing,configuration,rate,unit"]
    for seed in range(8):
        iced, configuration = seed % 2, "ab"[seed > 1]
        write_current(tmp_path / f"{seed}.csv", seed, peak=1 + 4 * iced + seed / 50, seconds=6)
        rows.append(f"{seed}.csv,{('ice-free', 'iced')[iced]},{configuration},1000,mA")
    write_manifest(tmp_path, *rows)
    lone, repeated, whole = json_of(cli, "stats", tmp_path, "--out", tmp_path / "r.html")["groups"]
    assert [each["group"] for each in (lone, whole)] == [{"configuration": "a"}, {}]
    assert lone["samples"]["levene_p"] < 1e-100
    assert lone["samples"]["effect_size"] < 0.01 < 0.7 < lone["windows"]["effect_size"]
    assert lone["windows"]["labels"]["iced"]["percentiles"][2] == pytest.approx(5.02 / 2**0.5, 0.01)
    assert lone["recordings"]["p"] is None
    assert (repeated["recordings"]["test"], repeated["recordings"]["p"] < 0.001) == ("anova", True)
    assert "too few to test" in cli("stats", tmp_path).out


def test_make_papers_writes_the_sweep_as_simulated_and_resumes(tmp_path, capsys, monkeypatch):
    monkeypatch.setattr(comparison, "_SWEPT_NETWORKS", ((6, 1), (16, 4)))
    words = ["--out", str(tmp_path), "--seconds", "0.25", "--only", "ultrasound-table-2"]
    papers.main(words)
    (table,) = tmp_path.glob("*/ultrasound-table-2.txt")
    lines = table.read_text(encoding="utf-8").splitlines()
    swept = [line.split()[:2] for line in lines if line.strip()[:1].isdigit() and "/" in line]
    assert (len(swept), swept[0], swept[-1]) == (8, ["6/1", "50/50"], ["16/4", "95/5"])
    assert any(line.startswith("SIMULATED") for line in lines)
    capsys.readouterr()
    papers.main(words)
    assert "Working" not in capsys.readouterr().out
    monkeypatch.setattr(papers, "code_hash", lambda: "changed")
    monkeypatch.setitem(papers.STEPS, words[-1], lambda study: Report("", True, {}, [], []))
    papers.main(words)
    assert "Working" in capsys.readouterr().out
