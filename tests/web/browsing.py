"""Playing at the table's page, in headless Chromium."""

from pathlib import Path

FIXTURE = Path(__file__).parents[1] / "fixtures" / "record-v1.jsonl"
RUN = str(Path(__file__).parents[1] / "fixtures" / "runs" / "selfplay")  # for Six with two players
LAPTOP, PHONE = {"width": 1280, "height": 720}, {"width": 360, "height": 700}

# A second passes whenever the page looks at its clock, unless a test sets `tick` to 0.
CLOCK = "window.tick = 1000; let time = 0; performance.now = () => (time += window.tick);"

# The centre of what to click next, or "over". It lies under the pointer, so nothing covers it.
NEXT_CLICK = """() => {
  if (document.body.ariaBusy === "true") return null;
  if (document.querySelector("#download:not([hidden]), #deal:not([hidden])")) return "over";
  const choice = document.querySelector(".target") ?? document.querySelector("[data-key]");
  if (!choice) return null;
  choice.scrollIntoView({ block: "nearest" });
  const { x, y, width, height } = choice.getBoundingClientRect();
  const point = [x + 4, y + height / 2];
  const isCovered = (at) => document.elementFromPoint(at, point[1]) !== choice;
  if (isCovered(x + 4) || isCovered(x + 40)) throw new Error(`${choice.dataset.key} is too narrow`);
  return point;
}"""
CUT_OFF = """() =>
  [...document.querySelectorAll(".card, .caption, span, h1, h2, button, #status")]
  .filter((each) => each.getBoundingClientRect().left < 0 || each.getBoundingClientRect().right > innerWidth)
  .map((each) => each.outerHTML)"""


def deal(page, game, target=None, **choices):
    for name, value in {"game": game, "opponent": "heuristic", **choices}.items():
        page.select_option(f"#{name}, [name={name}]", value)
    if target:
        page.fill("[name=target]", target)
    page.click("#start")
    page.wait_for_selector("#setup", state="hidden")


def next_click(page):
    return page.wait_for_function(NEXT_CLICK, polling=10).json_value()


def play_to_the_end(page):
    while (point := next_click(page)) != "over":
        page.mouse.click(*point)


def my_moves(page):
    next_click(page)
    return page.locator("#log li", has_text="You").count()
