"""The report's section that compares the ranks."""

from playwright.sync_api import expect
from synthetic_ranks import write_job
from synthetic_trace import report


def test_a_wide_job_shows_its_straggler_first_and_offers_the_ranks_with_detail(tab, tmp_path):
    delays = [3000 * (rank == 17) for rank in range(20)]
    traces = write_job(tmp_path, delays, {19: {"clock": 5000}}, ["<b>a"] * 19 + ["b"])
    page = tab.open(report(tmp_path / "out", traces).folder)
    section = page.locator("#ranks")
    rows = section.get_by_role("region", name="Ranks").locator("tbody tr")
    expect(rows).to_have_count(16)
    expect(rows.first).to_have_text("Rank 17straggler<b>a10.0 ms0200 µs100.0%")
    section.get_by_role("button", name="Show all 20").press("Enter")
    expect(rows).to_have_count(20)
    section.get_by_role("heading", name="Clocks").click()
    expect(section.get_by_role("region", name="Clocks")).to_contain_text("\u22125.00 ms")
    expect(section).to_contain_text("cover 5 of the 20 ranks")
    expect(page.locator("#rank option")).to_have_count(5)
