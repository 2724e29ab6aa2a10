import numpy as np
import pytest

from insulscope.recordings import delimited, describe
from insulscope.recordings import rows as row_parsing
from tests.recordings.files import CURRENT_MA, assert_known_current, read, refusal, rows, saved

HEADER = "time (s),current (mA)\n"
PLAIN = rows("{t:.4f},{i}")
LVM_TOP = "LabVIEW Measurement\t\nSeparator\tTab\nTime\t09:51:39.19\n***End_of_Header***\t\n\t\n"
LVM_SEGMENT = (
    "Channels\t1\t\nSamples\t300\t\nDate\t2024/02/19\t\nTime\t09:51:{:09.6f}\t\n"
    "Y_Unit_Label\tAmps\t\nX_Dimension\tTime\t\nX0\t{}\t\nDelta_X\t0.000200\t\n"
    "***End_of_Header***\t\t\nX_Value\tShunt\tComment\n"
)


def commas(text):
    return text.replace(".", ",")


def edited(text, line, replacement):
    lines = text.splitlines(keepends=True)
    lines[line - 1] = replacement
    return "".join(lines)


def lvm_in_two_segments(template, second_time_s, second_x0_s):
    lines = rows(template).splitlines(keepends=True)
    first, second = LVM_SEGMENT.format(40, 0), LVM_SEGMENT.format(40 + second_time_s, second_x0_s)
    return LVM_TOP + first + "".join(lines[:300]) + "\t\n" + second + "".join(lines[300:])


SELF_EXPLAINING = {
    "names settle it": "time (s),voltage (kV),current (mA)\n" + rows("{t:.4f},{u},{i}"),
    "amperes": "Time [s],I [A]\n" + rows("{t:.6e},{a:.6e}"),
    "microamperes and milliseconds": "t/ms,I/µA\n" + rows("{ms:.1f},{ua:.0f}"),
    "snake case": "time_s,leakage_current_ma\n" + PLAIN,
    "camel case": "timeMs,currentMa\n" + rows("{ms:.1f},{i}"),
    "prefix in camel case": "TimeSeconds,CurrentMilliAmps\n" + PLAIN,
    "prefix in snake case": "time_milli_seconds,current_micro_amps\n" + rows("{ms:.1f},{ua:.0f}"),
    "names from MATLAB": "Time_ms_,Current_mA_\n" + rows("{ms:.1f},{i}"),
    "a remark in brackets": "Time (ms) (trigger),Current [mA AC] (raw)\n" + rows("{ms:.1f},{i}"),
    "remarks under the units": "Time,U,I\ns,kV,mA\n,supply,shunt\n" + rows("{t:.4f},{u},{i}"),
    "a constant time": "Time (s),Exposure (h),I (mA)\n" + rows("{t:.4f},5,{i}"),
    "a sum with no label": HEADER + PLAIN + "\n,12345.6\n",
    "sums at the side": HEADER + PLAIN.replace("\n", ",,Peak,12\n", 1),
    "cut within an exponent": "t (s),I (A)\n" + rows("{t:.4e},{a:.6e}") + "1.2000e-01,4.673",
    "capitals": "TIME (S),CURRENT (MA)\n" + PLAIN,
    "unit in words": "Seconds,Milliamps\n" + PLAIN,
    "time last": "current (mA),time (s)\n" + rows("{i},{t:.4f}"),
    "time in another tongue": "Aika,Virta (mA)\n" + PLAIN,
    "German": "Zeit in s;Strom in mA\n" + commas(rows("{t:.4f};{i}")),
    "Russian": "Время, мс;Ток, мА\n" + commas(rows("{ms:.1f};{i}")),
    "a title as wide as the header": "Operator,Ann\ntime,mA\n" + PLAIN,
    "stated time unit": "Horizontal Units,ms\nVertical Units,mA\nTIME,CH1\n" + rows("{ms:.1f},{i}"),
    "tabs and commas": "time (s)\tcurrent (mA)\n" + commas(rows("{t:.4f}\t{i}")),
    "quoted commas": HEADER + commas(rows('"{t:.4f}";"{i}"')).replace(";", ","),
    "thousands": "time (s);I (uA)\n" + rows("{t:.4f};{ua:,.1f}").translate({44: 46, 46: 44}),
    "sep line": "sep=;\ntime (s);current (mA)\n" + rows("{t:.4f};{i}"),
    "aligned": "# time (s)   current (mA)\n" + rows("  {t:10.4f} {i:10.3f}  "),
    "spaces and commas": "t(s) I(mA)\n" + commas(rows("{t:.4f} {i}")),
    "padded": " time (s) , current (mA) \n" + rows(" {t:.4f} , {i} "),
    "units row": "Time,Voltage,Leakage\ns,kV,mA\n" + rows("{t:.4f},{u},{i}"),
    "bracketed units row": "Time,Channel A\n(ms),(mA)\n\n" + rows("{ms:.8f},{i}"),
    "titles": 'Test "7, bay 2\n2024\nOperator:,Ann\n,\n' + HEADER + PLAIN,
    "pandas index": ",time (s),current (mA)\n" + rows("{n},{t:.4f},{i}"),
    "row numbers": "No.,time (s),current (mA),remark\n" + rows("{n},{t:.4f},{i},run 2"),
    "label first": "specimen,time (s),current (mA)\n" + rows("A7,{t:.4f},{i}"),
    "trailing separators": "time (s),current (mA),\n" + rows("{t:.4f},{i},"),
    "empty first column": ",time (s),current (mA)\n" + rows(",{t:.4f},{i}"),
    "empty rows": "\n" + HEADER + "\n" + PLAIN.replace("\n0.01", "\n,\n\n0.01") + ",\n\n",
    "footer": HEADER + PLAIN + "\nMean,0.1\nEnd of data\n\x1a",
    "repeated header": HEADER + PLAIN.replace("\n0.0600", f"\n# paused\n{HEADER}0.0600"),
    "CRLF": (HEADER + PLAIN).replace("\n", "\r\n"),
    "CR": (HEADER + PLAIN).replace("\n", "\r"),
    "zeros after a power cut": HEADER + PLAIN + "\0" * 500,
    "minus sign": HEADER + PLAIN.replace("-", "\N{MINUS SIGN}"),
    "stated rate": "Sample rate: 5 kHz\ncurrent (mA)\n" + rows("{i}") + "\n\n",
    "stated rate in a cell": "Sample Rate (Hz),5000\nUnit,mA\n" + rows("{i}"),
    "stated interval": "# dt = 200 us\n# I (mA)\n" + rows("{i}\n"),
    "lone column with commas": "Abtastrate: 5000 Hz\nStrom (mA)\n" + commas(rows("{i}")),
    "ISO stamps": "timestamp,I (mA)\n" + rows("2024-03-01T10:00:0{t:.4f}+01:00,{i}"),
    "German stamps": "Zeit;I (mA)\n" + commas(rows("01/03/2024 10:00:0{t:.4f};{i}")),
    "stamps with a zone": "Time,I (mA)\n" + rows("2024-03-01 10:00:0{t:.4f} CET,{i}"),
    "American stamps": "Date,Time,I (mA)\n" + rows("3/1/2024,1:00:0{t:.4f} PM,{i}"),
    "milliseconds since 1970": "timestamp,I (mA)\n" + rows("1709287200{ms:05.1f},{i}"),
    "Rigol sequence": "X,CH1,Start,Increment,\nSequence,Ampere,-1e-2,2e-4\n" + rows("{n},{a:.6e},"),
    "Rigol tInc": "CH1(A),t0 =-6.0e-02, tInc = 2.000000e-04,\n" + rows("{a:.6e},,"),
    "Keysight": "x-axis,1,2\nsecond,Volt,Ampere\n" + rows("{t:+.4E},{u:+.4E},{a:+.6E}"),
    "Tektronix preamble": "Model,MDO3024\nSample Interval,0.0002,0.0002\nVertical Units,V,A\n"
    "Label,,\nTIME,CH1,CH2\n" + rows("{t:.4e},{u},{a:.6f}"),
    "Tektronix blocks": "Vertical Units,V,,Vertical Units,A\nTIME,CH1,,TIME,CH2\n"
    + rows("{t:.4e},{u},,{t:.4e},{a:.6f}"),
    "Tektronix side by side": rows(",,,{t:.6f},{a:.6f},")
    .replace(",,,", "Record Length,6e2,,", 1)
    .replace("\n,,,", "\nVertical Units,A,,", 1),
    "Tektronix with units at the side": rows(",,,{t:.6f},{a:.6f}")
    .replace(",,,", "Record Length,600,Points,", 1)
    .replace("\n,,,", "\nVertical Units,A,,", 1)
    .replace("\n,,,", "\nSample Interval,2e-4,s,", 1),
    "Yokogawa": "VUnit,V,A\nSampleRate,5000,5000\nHUnit,s,s\nDate,2024/03/01,2024/03/01\n"
    "Time,10:00:00,10:00:00\n" + rows(",{u},{a:.6f}"),
    "settings just above": "Vertical Units,A,\nVertical Scale,5e-3,\n" + rows("{t:.4e},{a:.6f},"),
    "Rohde & Schwarz": "in s,C1 in V,C2 in A\n" + rows("{t:.5E},{u:.4E},{a:.5E}"),
    "LabVIEW segments": lvm_in_two_segments("{t:.6f}\t{a:.6f}", 0.06, 0.06),
    "LabVIEW segments by X0": lvm_in_two_segments("\t{a:.6f}", 0, 0.06),
    "LabVIEW segments by clock": lvm_in_two_segments("\t{a:.6f}", 0.06, 0),
}


@pytest.mark.parametrize("style", SELF_EXPLAINING)
def test_every_style_gives_the_same_milliamperes(tmp_path, style):
    assert_known_current(saved(tmp_path, SELF_EXPLAINING[style]))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_encodings(tmp_path, encoding):
    text = "Prüfung bei 20 °C\r\ntime (s)\tcurrent (µA)\r\n" + rows("{t:.4f}\t{ua:.0f}\r")
    assert_known_current(saved(tmp_path, text, encoding=encoding))


@pytest.mark.parametrize(
    ("text", "said", "options"),
    [
        (
            rows("{t:.4f},{u},{i}"),
            "2 unnamed. Choose one with --channel",
            {"channel": "2", "unit": "mA"},
        ),
        (rows("{u},{i}"), "--channel", {"channel": 2, "unit": "mA", "rate_hz": 5000}),
        ("t,I1 (mA),I2 (mA)\n" + rows("{t:.4f},{u},{i}"), "2 I2 (mA)", {"channel": "i2"}),
        ("t,I1 (mA),I2 (mA)\n" + rows("{t:.4f},{u},{i}"), "--channel", {"channel": "I2 (mA)"}),
        ("t,I_A,I_B\n" + rows("{t:.4f},{i},{u}"), "--channel", {"channel": "I_A", "unit": "mA"}),
        (commas(rows("{i}")), "--rate", {"unit": "mA", "rate_hz": 5000}),
        (",0,1\n" + rows("{n},{t:.4f},{i}"), "--unit", {"unit": "mA"}),
        ("Rate: 250,000 Hz\nI (mA)\n" + rows("{i}"), "--rate", {"rate_hz": 5000}),
        ("Time,I (mA)\ns,A\n" + PLAIN, "'mA or A'", {"unit": "mA"}),
        ("Gain,2\n" + HEADER + rows("{t:.4f},{ua:.0f}"), "may be counts", {"scale": 1e-3}),
        ("time,current\n" + PLAIN, "--unit", {"unit": "mA"}),
        ("time,Current A\n" + PLAIN, "--unit", {"unit": "mA"}),
        ("time,Channel A\n" + PLAIN, "--sensor", {"sensor": "leakage", "unit": "mA"}),
        ("current (mA)\n" + rows("{i}"), "--rate", {"rate_hz": 5000}),
        ("sample,current (mA)\n" + rows("{n},{i}"), "--rate", {"rate_hz": 5000}),
        ("time,current (mA)\n" + rows("{ms:.1f},{i}"), "5 Hz is too low", {"rate_hz": 5000}),
        ("t,current shunt (V)\n" + rows("{t:.4f},{i}"), "1/R", {"unit": "A", "scale": 1e-3}),
    ],
    ids=lambda value: value[:20] if isinstance(value, str) else "",
)
def test_what_cannot_be_known_is_asked_for(tmp_path, text, said, options):
    path = saved(tmp_path, text)
    assert said in refusal(path)
    assert_known_current(path, **options)


def test_options_that_contradict_the_file_are_refused(tmp_path):
    path = saved(tmp_path, SELF_EXPLAINING["names settle it"])
    assert "says mA, but --unit says A" in refusal(path, unit="A")
    assert "says kV" in refusal(path, channel="1", unit="mA")
    assert "no channel is called '3'" in refusal(path, channel="3")
    assert "not sound" in refusal(path, channel="2", sensor="ultrasound")


@pytest.mark.parametrize("cell", ["", "NaN", "#N/A", "-", "OVERLOAD", "9.9e37"])
def test_empty_cells_are_missing_samples(tmp_path, cell):
    expected = CURRENT_MA.astype(np.float32)
    expected[[0, 100]] = np.nan
    text = edited(edited(HEADER + PLAIN, 102, f"0.0200,{cell}\n"), 2, f"0,{cell}\n")
    np.testing.assert_array_equal(read(saved(tmp_path, text))[1], expected)
    assert describe(saved(tmp_path, text))[0].empty_samples == 2


@pytest.mark.parametrize("cell", ["", '""', "nan"])
def test_a_lone_column_keeps_its_empty_cells(tmp_path, cell):
    path = saved(tmp_path, edited("current (mA)\n" + rows("{i}"), 102, f"{cell}\n"))
    assert np.flatnonzero(np.isnan(read(path, rate_hz=5000)[1])).tolist() == [100]


@pytest.mark.parametrize(
    ("template", "row", "missing"),
    [("{u},{i}", ",\n", [100]), ("{u},{i}", "\n1,1\n", []), ("{n},{i}", "", [100])],
)
def test_rows_lost_from_a_file_with_no_times_are_gaps(tmp_path, template, row, missing):
    header = "U (kV),I (mA)\n" if "u" in template else "sample,I (mA)\n"
    _, samples = read(saved(tmp_path, edited(header + rows(template), 102, row)), rate_hz=5000)
    assert (len(samples), np.flatnonzero(np.isnan(samples)).tolist()) == (600, missing)


def test_a_wholly_empty_current_is_reported_and_keeps_its_number(tmp_path):
    path = saved(tmp_path, "t (s),I1 (mA),I2 (mA)\n" + rows("{t:.4f},,{i}"))
    assert [channel.empty_samples for channel in describe(path)] == [600, 0]
    assert_known_current(path, channel=2)


def test_a_slip_in_the_first_row_and_units_in_cells_are_named(tmp_path):
    assert "line 2: " in refusal(saved(tmp_path, edited(HEADER + PLAIN, 2, "ca. 0.0,4.6\n")))
    assert "hold a unit" in refusal(saved(tmp_path, "t,I\n" + rows("{t:.4f},{i} mA")))


def test_a_pause_between_labview_segments_is_a_gap(tmp_path):
    for text in (lvm_in_two_segments("\t{a:.6f}", 0, 0.1), lvm_in_two_segments("\t{a}", 0.1, 0)):
        _, samples = read(saved(tmp_path, text, "run.lvm"))
        assert np.flatnonzero(np.isnan(samples)).tolist() == list(range(300, 500))


@pytest.mark.parametrize(
    ("row", "said"),
    [
        ("0.0200,1.2.3\n", "line 102: '1.2.3' is not a number"),
        ('0.0200,"1,234"\n', "line 102: '1,234' could be 1234 or 1.2340"),
        ("0.0200,4,673\n", "line 102 has more cells"),
        ("breaker tripped\n", "line 102: 'breaker tripped' is not a number"),
        ('0.0200,"4.6\n', "quotation mark"),
    ],
)
def test_a_slip_is_named(tmp_path, row, said):
    assert said in refusal(saved(tmp_path, edited(HEADER + PLAIN, 102, row)))


def test_commas_cannot_be_both_separator_and_decimal_mark(tmp_path):
    assert "semicolons" in refusal(saved(tmp_path, HEADER + commas(PLAIN)))


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("I (uA)\n" + rows('"{ua:,.0f}"'), "thousands separators"),
        ("I (uA)\n" + rows("{ua:,.0f}").replace(",", "."), "thousands separators"),
        ("t,phase,I (mA)\n" + rows("{t:.4f},A,{i}\n{t:.4f},B,{u}"), "take turns among 2"),
        ("t,I,unit\n" + rows("{t:.4f},{i},mA").replace("mA", "uA", 9), "in mA and uA"),
        (rows('"{t:.4f},{i}"'), "Text to Columns"),
    ],
    ids=range(5),
)
def test_what_would_give_wrong_samples_is_refused(tmp_path, text, said):
    assert said in refusal(saved(tmp_path, text), rate_hz=5000, unit="mA", scale=1)


def test_stamps_that_excel_has_shortened(tmp_path):
    def rate_hz(stamps, rows_each):
        text = "Time,I (mA)\n" + "".join(f"{stamp},1\n" * rows_each for stamp in stamps)
        return describe(saved(tmp_path, text))[0].rate_hz

    assert rate_hz(["59:59.8", "59:59.9", "00:00.0", "00:00.1"], 100) == 1000
    minutes = [f"3/1/2024 {clock}" for clock in ("9:58", "9:59", "10:00", "10:01")]
    assert rate_hz(minutes, 600) == 10
    assert rate_hz(["10:00:00", "10:00:01"], 600) is None


def test_chunk_boundaries_change_nothing(tmp_path, monkeypatch):
    monkeypatch.setattr(row_parsing, "_CHUNK_CHARACTERS", 1500)
    monkeypatch.setattr(delimited, "_IN_MEMORY_BYTES", 100)
    for style in ("footer", "ISO stamps", "German stamps", "stated rate", "LabVIEW segments by X0"):
        assert_known_current(saved(tmp_path, SELF_EXPLAINING[style]))
    assert "line 502:" in refusal(saved(tmp_path, edited(HEADER + PLAIN, 502, "0.1,1x\n")))


def test_stamps_may_pass_midnight(tmp_path):
    stamps = [f"23:59:59.{n:03}" for n in range(1000)] + [f"00:00:00.{n:03}" for n in range(1000)]
    stream, samples = read(saved(tmp_path, "Time,I (mA)\n" + "".join(f"{s},1\n" for s in stamps)))
    assert (stream.rate_hz, len(samples)) == (1000, 2000)


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("", "empty"),
        (HEADER, "no column of samples"),
        ("Dear all,\nthe test is off.\n", "no column of samples"),
        ("1.5," * 20_000, "one sample a row"),
        ("1.5," * 2000, "limit is 1,024"),
        (HEADER + PLAIN * 4 + "1" * 200_000, "one sample a row"),
    ],
    ids=range(6),
)
def test_what_is_no_recording_or_past_a_limit_is_refused(tmp_path, text, said):
    assert said in refusal(saved(tmp_path, text))
