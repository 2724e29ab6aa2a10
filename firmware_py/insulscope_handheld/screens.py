"""What each screen says, as rows."""

import math

from insulscope_handheld import headlines, phases, protocol, rows
from insulscope_handheld.rows import row
from insulscope_handheld.vocabulary import LEAKAGE, OK, POOR_FLOOR_DBFS

TYPE_CHECKING = False
if TYPE_CHECKING:
    from insulscope_handheld.app import Handheld
    from insulscope_handheld.channel import Channel
    from insulscope_handheld.link import Link
    from insulscope_handheld.menu import Menu
    from insulscope_handheld.rows import Row

VIEWS = ("verdict", "pattern", "checks")
METER_FLOOR_DB = -90
# The current meter is logarithmic, from 0.01 mA to 1 A.
METER_FLOOR_MA = 0.01
METER_DECADES = 5
MENU_ITEMS = 6
CHECKS_A_PAGE = 6
TURN_MS = 2000
_KEYS = {
    phases.LIVE: ("A measure", "Y menu"),
    phases.MEASURING: ("A stop early", "B cancel"),
    phases.RESULT: ("A save", "B drop  Y more"),
    phases.SAVING: ("", ""),
    phases.SAVED: ("► next asset", "B listen"),
}
_STAMPS = {phases.RESULT: "Result", phases.SAVING: "Saving…", phases.SAVED: "✔ Saved"}


def screen(app: "Handheld") -> "list[Row]":
    """Return the rows that the application's state calls for."""
    link, state = app.link, app.link.state
    if app.phase == phases.SHUTDOWN:
        advice = "Keep the power on." if link.up else "Unplug once the Pi's green light stays off."
        return message(rows.WAITING, "shutting down", advice)
    if not (link.up and state):
        return _no_link(link, app.phase)
    if app.notice:
        kind = rows.DONE if app.notice[0] == "saved" else rows.PROBLEM
        return message(kind, app.notice[0], app.notice[1], "A go on")
    if app.menu:
        return _menu(app.menu)
    if app.phase == phases.PROBE:
        probe = _probe(app, state)
        return probe[:1] + _alerts(app, state) + probe[1:]
    if not link.channels:
        return message(headlines.INVALID, headlines.INVALID, "The Pi has no sensor.", "Y menu")
    if app.phase == phases.SAVING and state.measurement != app.measurement:
        return message(rows.WAITING, "saving", "Asking the Pi whether it was saved.")
    return _work(app, state)


def message(kind: str, title: str, detail: str, keys: str = "") -> "list[Row]":
    """Return a screen that says one thing."""
    return [row(rows.TITLE, "insulscope"), row(kind, title, detail), row(rows.KEYS, keys)]


def _no_link(link: "Link", phase: str) -> "list[Row]":
    if link.pi and not link.agreed():
        versions = f"Pi: protocol {link.pi.version}. Handheld: {protocol.VERSION}. Flash both."
        return message(rows.PROBLEM, "versions differ", versions)
    if link.state is None or (link.pi and link.state.setup != link.setup):
        return message(rows.WAITING, "starting", "Waiting for the Pi.", link.hello.release)
    unsaved = {phases.RESULT: " Result not saved yet.", phases.SAVING: " Save not confirmed."}
    advice, alarm = "Check the cable." + unsaved.get(phase, ""), link.alarm()
    if alarm:
        advice += f" Alarm held: {_alarm_size(alarm)}."
    return message(rows.LINK_LOST, "link lost", advice)


def _menu(menu: "Menu") -> "list[Row]":
    count = len(menu.entries)
    top = max(0, min(menu.cursor - MENU_ITEMS // 2, count - MENU_ITEMS))
    items = [
        row(rows.CHOSEN if place == menu.cursor else rows.ITEM, menu.entries[place][0])
        for place in range(top, min(count, top + MENU_ITEMS))
    ]
    title = row(rows.TITLE, menu.title, f"{menu.cursor + 1}/{count}")
    return [title] + items + [row(rows.SPACE), row(rows.KEYS, "A choose", "B back")]


def _probe(app: "Handheld", state: protocol.State) -> "list[Row]":
    if app.probe is None:
        return message(rows.WAITING, "checking", "Hold the probe on the emitter.", "B cancel")
    if not app.probe.passed:
        return message(rows.PROBLEM, "check failed", app.probe.detail, "A go on")
    title = "baseline set" if state.mode == "probe_baseline" else "check passed"
    return message(rows.DONE, title, app.probe.detail, "A go on")


def _work(app: "Handheld", state: protocol.State) -> "list[Row]":
    place = f"{state.position}/{state.route_length}" if state.position else ""
    alerts, others = _alerts(app, state), _other_sensors(app)
    channel, view = app.channel, VIEWS[app.view]
    # A fault shows its cause whichever view was picked.
    fault = channel.status != OK and not channel.result
    if view == "verdict" or fault:
        body = _verdict(app, state, len(alerts + others))
    elif view == "pattern":
        body = [row(rows.CHOSEN, _headline(channel).title)] + _pattern(channel)
    else:
        body = _checks(channel, app.now_ms)
    left, right = _KEYS[app.phase]
    keys = row(
        rows.KEYS, left, "B dismiss" if app.phase == phases.LIVE and app.link.alarm() else right
    )
    return [row(rows.TITLE, state.asset, place)] + alerts + body + others + [keys]


def _verdict(app: "Handheld", state: protocol.State, other_rows: int) -> "list[Row]":
    channel = app.channel
    distance = f"{state.distance_m} m" if state.distance_m else "? m"
    conditions = f"{distance} {state.weather or ''}".strip()
    headline = _headline(channel)
    detail, alarm = headline.detail, channel.stored or channel.alarm
    if alarm and alarm.alarms:
        # The alarm's size goes first, and a dead line's cause is cut to fit beside it.
        detail = _alarm_size(alarm) + (detail and ", " + detail.replace("no current: ", ""))
    banner = row(headline.kind, headline.title, detail)
    if app.phase in _STAMPS:
        return [row(rows.CHOSEN, _STAMPS[app.phase], conditions), banner, _meter(channel)]
    top = [row(rows.LINE, channel.info.sensor, conditions)]
    if state.last_result and app.phase == phases.LIVE:
        last = row(rows.LINE, "last: " + state.last_result)
        # With no room for both, they take turns.
        top = top + [last] if other_rows < 2 else [last] if app.now_ms // TURN_MS % 2 else top
    return top + [banner, _progress(app), _meter(channel)]


def _alarm_size(alarm: "protocol.Alarm | protocol.Result") -> str:
    return ("at least " if alarm.at_least else "") + _figure(alarm.peak_ma) + " mA peak"


def _other_sensors(app: "Handheld") -> "list[Row]":
    lines = []
    for other in app.link.channels:
        if other is not app.channel:
            news = _headline(other)
            words = news.detail if news.kind == headlines.INVALID else news.title
            name = "leak" if other.info.sensor == LEAKAGE else "sound"
            kind = rows.ALERT if news.kind in headlines.URGENT else rows.LINE
            lines.append(row(kind, f"▼{name}: {words}"))
    return lines


def _alerts(app: "Handheld", state: protocol.State) -> "list[Row]":
    marks = ["SIMULATED"] if any(each.simulated for each in app.link.channels) else []
    troubles = [warning for warning in state.warning.split(", ") if warning]
    lost = sum(each.lost_samples for each in app.link.channels)
    if lost:
        troubles.append(f"{lost} samples lost")
    for each in app.link.channels:
        if each.floor_db is not None and each.floor_db > POOR_FLOOR_DBFS[each.info.sensor]:
            troubles.append("noisy: poor floor")
    if app.other_source:
        troubles.append("source: " + app.other_source)
    # There is room for one trouble, so they take turns.
    if troubles:
        marks.append(troubles[app.now_ms // TURN_MS % len(troubles)])
    return [row(rows.ALERT, words) for words in marks]


def _headline(channel: "Channel") -> headlines.Headline:
    headline = channel.headline()
    if channel.stopped_early and headline.kind == headlines.INCONCLUSIVE:
        return headlines.Headline(headline.kind, headline.title, "Stopped early.")
    if channel.result:
        return headline
    # Half a timed measurement must not read as its result.
    if headline.kind == headlines.INCONCLUSIVE or (
        channel.timed and headline.kind == headlines.NOTHING
    ):
        if channel.timed:
            return headlines.Headline(rows.WAITING, "measuring", "Hold steady.")
        is_searching = any(check.counter.searching for check in channel.checks)
        return headlines.Headline(rows.WAITING, "listening", "Still searching." * is_searching)
    return headline


def _progress(app: "Handheld") -> "Row":
    if app.phase == phases.MEASURING:
        shares = [
            100 if each.result else 100 * each.next_index // each.info.timed_windows
            for each in app.link.channels
        ]
    else:
        counters = [check.counter for check in app.channel.checks]
        shares = [min(100, 100 * each.run_length // each.count) for each in counters]
    return row(rows.PROGRESS, numbers=(min(shares) if shares else 0,))


def _meter(channel: "Channel") -> "Row":
    level, held = channel.level, channel.held_level
    if level is None or held is None:
        return row(rows.METER, numbers=(0, 0))
    if channel.info.sensor == LEAKAGE:
        shares = [
            math.log10(max(each, METER_FLOOR_MA) / METER_FLOOR_MA) / METER_DECADES
            for each in (level, held)
        ]
        text = "peak " + _figure(level)
        note = "mA" if channel.rms_ma is None else f"RMS {_figure(channel.rms_ma)} mA"
    else:
        shares = [1 - each / METER_FLOOR_DB for each in (level, held)]
        text, note = f"{level:.0f} dBFS", "" if channel.result else f"max {held:.0f}"
        text = "max " + text if channel.result else text
        if channel.floor_db is not None and _headline(channel).kind == headlines.NOTHING:
            text, note = text.replace(" dBFS", ""), f"floor {channel.floor_db:.0f} dBFS"
    return row(rows.METER, text, note, tuple(max(0, min(100, int(100 * each))) for each in shares))


def _figure(value: float) -> str:
    return f"{value:.2f}" if value < 10 else f"{value:.1f}" if value < 100 else f"{value:.0f}"


def _pattern(channel: "Channel") -> "list[Row]":
    pattern = channel.pattern
    if pattern is None:
        return [row(rows.LINE, "No pattern yet."), row(rows.SPACE)]
    mains_hz = channel.window.mains_hz if channel.window else None
    mains = f"{mains_hz:.0f} Hz" if mains_hz else "no mains"
    scale, unit = (1000, "kHz") if pattern.high_hz >= 10_000 else (1, "Hz")
    span = f"{pattern.low_hz // scale}-{pattern.high_hz // scale} {unit}"
    return [
        row(rows.CHART, "relative phase", mains, tuple(pattern.phase)),
        row(rows.CHART, "spectrum", span, tuple(pattern.spectrum)),
    ]


def _checks(channel: "Channel", now_ms: int) -> "list[Row]":
    lines = [row(rows.LINE, name, verdict) for name, verdict, _ in channel.answers()]
    second_page = len(lines) > CHECKS_A_PAGE and now_ms // TURN_MS % 2
    return (lines[CHECKS_A_PAGE:] if second_page else lines[:CHECKS_A_PAGE]) + [row(rows.SPACE)]
