"""The report's section about tensor memory."""

import synthetic_trace
from playwright.sync_api import expect
from synthetic_memory import change
from synthetic_trace import operator


def test_the_page_shows_the_peak_its_holders_and_an_error(tab, tmp_path):
    events = [
        operator("<b>aten::mm</b>", 1000, 1100),
        change(1050, 3000, at=1, total=4000, cache=8000),
        operator("aten::cat", 1900, 2000),
        change(1950, 9000, name="[OutOfMemory]", total=4000, cache=8000),
    ]
    section = tab.open(synthetic_trace.report_on(tmp_path, events).folder).locator("#memory")
    expect(section.locator(".tile").first).to_contain_text("Peak on cuda:04.00 kB")
    expect(section.locator(".memory-error")).to_contain_text("9.00 kB failed while tensors held 4.00 kB")
    holders = section.locator(".memory-holders").last.locator("li")
    expect(holders).to_contain_text(["<b>aten::mm</b>1 block3.00 kB75.0%", "unknown origin1.00 kB25.0%"])
    section.locator(".chart").press("Home")
    expect(section.get_by_role("status")).to_contain_text("In tensors 1.00 kB")
    section.get_by_text("Memory by operator").click()
    expect(section.locator("tbody tr")).to_have_text(["<b>aten::mm</b>13.00 kB0"])
