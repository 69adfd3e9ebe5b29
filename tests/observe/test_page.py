"""The page of `lighter profile --html`, used in Chromium with the keys, the pointer and the wheel."""

import functools
import json
import tempfile
import unittest

from browser import CTRL, SHIFT, Browser
from builds import CPU, SOURCES, build, fresh, need
from support import Case, lighter

STENCIL = "coefficients_of_the_stencil"
KERNEL = "advance_the_solution_by_one_step"

# The words that lie on more than one line.
BROKEN_WORDS = r"""{
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT), range = new Range(), broken = [];
  while (walker.nextNode())
    if (walker.currentNode.parentNode.tagName !== "SCRIPT")
      for (const word of walker.currentNode.data.matchAll(/\w+(\.c:\d+)?/g)) {
        range.setStart(walker.currentNode, word.index);
        range.setEnd(walker.currentNode, word.index + word[0].length);
        if (new Set([...range.getClientRects()].map(box => box.top)).size > 1) broken.push(word[0]);
      }
  broken;
}"""


@functools.lru_cache(None)
def page_of(source, *options):
    page, language = fresh("page.html"), ["--driver-mode=g++"] * source.endswith(".cpp")
    program = build("app", *language, CPU, "-fopenmp-version=51", "-O0", "-w", "-g", SOURCES / source)
    done = lighter("profile", "--html", page, *options, "--", program)
    assert done.returncode == 0, done.stderr
    return page


class Page(Case):
    @classmethod
    def setUpClass(cls):
        need("chromium")
        folder = tempfile.TemporaryDirectory(ignore_cleanup_errors=True)
        cls.addClassCleanup(folder.cleanup)
        cls.browser = Browser(folder.name)
        cls.addClassCleanup(cls.browser.close)

    def tearDown(self):
        errors, self.browser.errors = self.browser.errors, []
        self.assertEqual(errors, [])

    def open(self, source="profile_page.c", **window):
        self.browser.open(page_of(source), **window)
        return self.browser

    def texts(self, selector):
        return self.browser.value(f"""[...document.querySelectorAll({json.dumps(selector)})]
            .filter(each => each.checkVisibility()).map(each => each.innerText)""")

    def text(self, selector):
        return "".join(self.texts(selector))

    def box(self, selector, holding="", scroll=True):
        """Scrolls it to the middle, since a drag near the window's edge would scroll further."""
        return self.browser.value(f"""{{
            const found = [...document.querySelectorAll({json.dumps(selector)})]
                .find(each => each.textContent.includes({json.dumps(holding)}));
            if ({json.dumps(scroll)}) found.scrollIntoView({{block: "center"}});
            found.getBoundingClientRect().toJSON();
        }}""")

    def click(self, selector, holding=""):
        box = self.box(selector, holding)
        self.browser.click(box["x"] + box["width"] / 2, box["y"] + box["height"] / 2)

    def view(self):
        return self.browser.value("[timeline.from, timeline.length]")

    def row(self, label):
        """The row's top on the canvas, and the y of its middle in the window."""
        top = self.browser.value(f"timeline.tracks.find(track => track.label === '{label}').top")
        return top, self.box("canvas", scroll=False)["y"] + top + 12

    def pixels(self, top, height):
        """Lines of (red, green, blue, alpha), to the right of the labels."""
        data = self.browser.value(f"""[...timeline.pen.getImageData(
            timeline.firstColumn, {top} * devicePixelRatio, timeline.columnCount, {height}).data]""")
        pixels = list(zip(*[iter(data)] * 4))
        return list(zip(*[iter(pixels)] * (len(pixels) // height)))

    def show_finding(self, title):
        """Which batch it comes in depends on timing."""
        while not any(title in each for each in self.texts(".finding .title")):
            self.assertTrue(self.texts("#findings + .more"), title)
            self.click("#findings + .more")

    def choose_the_stencil(self):
        """Leaves the focus on the timeline."""
        self.show_finding(f"duplicate-transfer {STENCIL}")
        title = self.box(".finding", f"duplicate-transfer {STENCIL}")
        self.browser.click(title["x"] + 5, title["y"] + 5)
        self.click(".chosen button")

    def focus_is_in_sight(self):
        return self.browser.value("""{
            const {x, y, width, height} = document.activeElement.getBoundingClientRect();
            document.activeElement.contains(document.elementFromPoint(x + width / 2, y + height / 2));
        }""")

    def test_users_text_stays_text(self):
        browser = self.open("profile_waste.cpp")
        self.assertNotRegex(page_of("profile_waste.cpp").read_text(), r"https?:|src=|href=|url\(")
        item, file = 'v<int>["</script><!--"[0]:10]', "</script><b id=injected>\ufffd\x1b[31m.cpp"
        self.show_finding(item)
        self.show_finding("duplicate-transfer data")
        self.assertIn(item, self.texts("#variables td"))
        self.assertIn("#pragma omp target map(to : data[0 : N])", self.text(".marked"))
        self.assertIn("void read_vector<int>()", self.texts("#kernels td"))
        self.click(".finding .item", item)
        self.click("#next")
        self.assertIn(item, self.text("#chosen"))
        for place in ".chosen", "#pinned":
            self.assertIn(file, self.text(place))
        self.assertEqual(browser.value("document.querySelectorAll('#injected').length"), 0)

    def test_a_program_that_offloads_nothing(self):
        page = fresh("page.html")
        lighter("profile", "--html", page, "--", "true")
        self.browser.open(page)
        self.assertEqual((self.text("h1"), self.texts("canvas, table")), ("Nothing was offloaded", []))

    def test_fixes_and_their_estimates(self):
        self.browser.open(page_of("profile_waste.cpp", "--gpu-latency", "1e6"))
        self.assertIn("Mending all the waste would save", self.text("#verdict"))
        self.assertIn("at 1 s a copy and 25 GB/s", self.text("#estimate"))
        self.click("#fixes th button", "GPU estimate")
        variable, _, waste, fix, estimate, _ = self.texts("#fixes tbody tr:first-child td")
        self.assertEqual((variable, sorted(waste.split(", ")), fix, estimate),
                         ("data[0:N]", ["duplicate-transfer", "repeated-allocation"],
                          "hoist into a target data around the loop", "18 s"))

    def test_small_waste_gets_no_table_of_fixes(self):
        page = fresh("page.html")
        program = build("app", CPU, "-w", "-g", SOURCES / "profile_runs.c")
        lighter("profile", "--html", page, "--", "sh", "-c", 'sleep 1; exec "$0" repeat 2', program)
        self.browser.open(page)
        self.assertIn("Nothing is worth mending", self.text("#verdict"))
        self.assertEqual(self.texts("#fixes"), [])

    def test_tab_goes_through_the_findings_in_sight(self):
        browser = self.open(height=720)
        browser.value("document.querySelector('.finding button').focus()")
        card = "[...document.querySelectorAll('.finding')].indexOf(document.activeElement.closest('.finding'))"
        for modifiers, numbers in (0, range(1, 7)), (SHIFT, range(5, -1, -1)):
            for number in numbers:
                browser.press("Tab", modifiers=modifiers)
                self.assertEqual((browser.value(card), self.focus_is_in_sight()), (number, True))
        browser.press(*["Tab"] * 6, " ")
        self.assertEqual((browser.value("document.activeElement.id"), self.focus_is_in_sight()), ("canvas", True))
        self.assertIn(self.text(".chosen .title"), self.text("#chosen"))
        browser.press("Escape")
        self.assertEqual((browser.value(card), self.focus_is_in_sight(), self.texts("#chosen")), (6, True, []))

    def test_text_can_be_selected_and_copied(self):
        browser = self.open()
        browser.value("copied = []; addEventListener('copy', () => copied.push(getSelection().toString()))")
        self.show_finding(STENCIL)
        box = self.box(".finding .item", STENCIL)
        browser.drag(box["left"] + 1, box["y"] + 8, box["right"] - 1)
        self.assertEqual(self.texts(".chosen"), [])
        for focused in ".finding button", "canvas":
            browser.value(f"document.querySelector('{focused}').focus()")
            browser.press("c", modifiers=CTRL)
        self.assertEqual([text.strip() for text in browser.value("copied")], [STENCIL] * 2)

    def test_tables_have_sizes_and_sort(self):
        browser = self.open()

        def column(number):
            return self.texts(f"#variables td:nth-child({number})")

        self.click("#variables th button", "size")
        self.assertEqual(list(zip(column(1), column(3)))[:2], [("scratch[0:SCRATCH]", "64 MiB"), ("growing[0:size]", "4 KiB")])
        browser.press("Enter")
        self.assertEqual(column(3), ["2 B"] * 50)
        self.click("#variables th button", "variable")
        self.click(".wide:has(#variables) + .more")
        self.assertEqual((column(1), column(1)[-1]), (sorted(column(1)), "scratch[0:SCRATCH]"))
        self.click("#kernels th button", "launches")
        self.assertEqual(self.texts("#kernels td:nth-child(3)"), ["1,500", "80", "4", "3"])

    def test_a_row_is_as_full_as_it_was_busy(self):
        browser = self.open()
        top, _ = self.row("device 0 data")
        busy = browser.value(f"""timeline.tracks.find(track => track.top === {top}).events
            .reduce((total, event) => total + event.end - event.start, 0) / timeline.span""")
        lines = self.pixels(top + 3, 17)
        ink = sum(pixel[3] / 255 for line in lines for pixel in line) / (17 * len(lines[0]))
        self.assertAlmostEqual(ink, busy, delta=0.03)  # the axis has lines, and bars have gaps

    def test_a_highlighted_mark_gives_its_own_event(self):
        for scale in 1, 1.5:
            browser = self.open(scale=scale)
            self.choose_the_stencil()
            self.assertIn("1,499 events", self.text("#chosen"))
            top, y = self.row("device 0 data")
            left = self.box("canvas", scroll=False)["x"] + browser.value("LABELS_WIDTH")
            red = [left + x / scale for x, pixel in enumerate(self.pixels(top + 23, 1)[0]) if pixel == (198, 47, 62, 255)]
            for x in red[::len(red) // 12 + 1]:
                browser.move(x, y + 11)
                self.assertIn(f"to device: {STENCIL}", self.text("#tooltip"))
            browser.click(x, y + 11, times=2)
            self.assertIn(f"to device: {STENCIL}", self.text("#pinned"))
            browser.move(left + browser.value("timeline.width") / 2, y)
            self.assertEqual(self.texts("#tooltip p")[1:], self.texts("#pinned p")[1:])
            self.assertLess(self.view()[1], browser.value("timeline.span"))

    def test_keys_reach_events(self):
        browser = self.open()
        browser.press(*["Tab"] * 4, "Enter", "ArrowLeft", "ArrowRight")  # so that it has one before it
        first = self.text("#pinned")
        self.assertRegex(first, r"^kernel: (.|\n)*thread")
        browser.press("ArrowLeft")
        self.assertNotEqual(self.text("#pinned"), first)
        browser.press("ArrowRight")
        self.assertEqual(self.text("#pinned"), first)
        browser.press(*["ArrowDown"] * 16)
        self.assertRegex(self.text("#pinned"), "^construct: ")
        browser.press("Escape")
        self.assertEqual(self.text("#pinned"), "")

        self.choose_the_stencil()
        browser.press("n")
        first = self.text("#pinned")
        browser.press("n")
        self.assertIn(STENCIL, self.text("#pinned"))
        self.assertNotEqual(self.text("#pinned"), first)
        browser.press("p")
        self.assertEqual(self.text("#pinned"), first)
        browser.press(*["Tab"] * 4, "Enter")
        self.assertRegex(self.text("#pinned"), rf"^construct: target {KERNEL}:\d+(.|\n)*main thread")
        self.click("#pinned button", "Go to its kernel")
        self.assertRegex(self.text("#pinned"), rf"^kernel: {KERNEL}:\d+(.|\n)*main thread")

    def test_each_kernel_has_its_own_construct(self):
        constructs = "events.filter(event => event.work === KERNEL).map(kernel => kernel.construct)"
        self.assertEqual(self.open().value(f"new Set({constructs}.filter(Boolean)).size"), 1500 + 80 + 4 + 3)

    def test_the_wheel_scrolls_and_with_ctrl_zooms(self):
        browser = self.open()
        whole, (_, y) = self.view(), self.row("device 0 kernels")
        browser.wheel(700, y, -300, CTRL)
        zoomed = self.view()
        self.assertLess(zoomed[1], whole[1] / 2)
        browser.wheel(700, y, 100, SHIFT)
        panned = self.view()
        self.assertEqual((panned[0] > zoomed[0], panned[1], browser.value("scrollY")), (True, zoomed[1], 0))
        browser.wheel(700, y, 600)
        browser.wait_for("scrollY > 500")
        browser.settle()
        self.assertEqual((self.view(), self.texts("#tooltip")), (panned, []))
        self.click("#zoom-all")
        self.assertEqual(self.view(), whole)

    def test_the_tooltip_follows_the_view(self):
        browser = self.open()
        browser.press(*["Tab"] * 4, "+", "+", "+")
        _, y = self.row("device 0 kernels")

        def assert_fresh(x):
            shown = self.text("#tooltip")
            browser.move(x, 1)
            browser.move(x, y)
            self.assertEqual(shown, self.text("#tooltip"))

        start = self.view()[0]
        browser.drag(900, y, 500)
        self.assertEqual((self.view()[0] > start, self.text("#pinned")), (True, ""))
        assert_fresh(500)
        for key in "ArrowRight", "+", "-", "0":
            before = self.view()
            browser.press(key)
            self.assertNotEqual(self.view(), before)
            assert_fresh(500)

    def test_narrow_windows_break_no_word(self):
        for width in 800, 420:
            browser = self.open(width=width)
            self.choose_the_stencil()
            browser.press("n")
            self.assertEqual(browser.value(BROKEN_WORDS), [])
            fitting = "html, .wide" if width == 800 else "html"
            self.assertTrue(browser.value(
                f"[...document.querySelectorAll('{fitting}')].every(each => each.scrollWidth <= each.clientWidth)"))


if __name__ == "__main__":
    unittest.main()
