"""The report's section about FLOPs."""

from playwright.sync_api import expect
from synthetic_trace import annotation, operator, report_on, training


def tensors(*sizes):
    return {"Input Dims": sizes, "Input type": ["float"] * len(sizes)}


def test_the_page_gives_flops_by_shape_and_says_what_it_leaves_out(tab, tmp_path):
    products = [
        operator("aten::mm", 100 * n, 100 * n + n, **tensors([100, 200], [200, 5 * n])) for n in range(1, 11)
    ]
    others = [operator("aten::bmm", 1100, 1120), operator("aten::relu", 1200, 1225, **tensors([7, 9]))]
    events = [annotation("<b>range</b>", 0, 1300), *products, *others]
    section = tab.open(report_on(tmp_path, events, deviceProperties=[]).folder).locator("#flops")
    expect(section.locator(".tile .value")).to_have_text(["≥ 11.0 MFLOP", "200 GFLOP/s", "45.0%"])
    expect(section.locator(".left-out")).to_have_text(
        "The totals leave out 1 call: aten::bmm (1, unknown inputs)."
    )
    rows = section.get_by_role("region", name="FLOPs by operator and shape").locator("tbody tr")
    expect(rows).to_have_count(8)
    expect(rows.first).to_contain_text("aten::mm[100\u00d7200], [200\u00d750] · float32110.0 µs2.00 MFLOP")
    section.get_by_role("button", name="Show more").press("Enter")
    expect(rows).to_have_count(10)
    expect(section.get_by_role("region", name="Shapes with no FLOP count")).to_contain_text(
        "aten::relu[7\u00d79]"
    )
    section.get_by_text("FLOPs by range").click()
    expect(section.get_by_role("region", name="FLOPs by range")).to_contain_text("<b>range</b>≥ 11.0 MFLOP")


def test_without_shapes_there_is_no_section(tab, tmp_path):
    expect(tab.open(report_on(tmp_path, training()).folder).locator("#flops")).to_be_empty()
