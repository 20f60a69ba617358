"""Replaces the data in a run's report.html, for cases that are hard to record."""

import json
import re


def with_data(html, name, value):
    text = json.dumps(value).replace("<", "\\u003c")
    element = re.compile(rf'(<script id="{name}"[^>]*>)(.*?)(</script>)', re.DOTALL)
    return element.sub(lambda match: match[1] + text + match[3], html, count=1)


def edited_report(run, folder, places=None, **changes):
    """Replaces keys of the summary, and with `places` the findings' places on the timeline."""
    html = with_data((run.folder / "report.html").read_text(), "summary-json", run.summary | changes)
    if places is not None:
        html = with_data(html, "places-json", {"places": places})
    (folder / "report.html").write_text(html)
    return folder
