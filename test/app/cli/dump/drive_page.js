// Uses the page as a person would, and leaves the verdict in its title.
{
  const all = (selector) => [...document.querySelectorAll(selector)];
  const one = (selector) => document.querySelector(selector);
  const expect = (holds, what) => {
    if (!holds) throw new Error(what);
  };
  const pointer = (element, type, clientX = 5) => element.dispatchEvent(new PointerEvent(type, { bubbles: true, clientX }));
  const click = (element) => ["pointerdown", "pointerup"].forEach((type) => pointer(element, type));
  const find = (text) => {
    one("#search").value = text;
    one("#search").dispatchEvent(new Event("input"));
    one("#search").dispatchEvent(new KeyboardEvent("keydown", { key: "Enter" }));
  };
  const expectNoOverlap = () => {
    for (const group of [one("#world"), ...all(".box.open")]) {
      const frames = [...group.querySelectorAll(":scope > .box > .frame")].map((frame) => frame.getBoundingClientRect());
      const meet = (a, b) => a.left < b.right && b.left < a.right && a.top < b.bottom && b.top < a.bottom;
      expect(frames.every((a, i) => a.width > 0 && !frames.slice(0, i).some((b) => meet(a, b))), "boxes overlap");
    }
  };

  try {
    expect(all(".box").length < 300, "it starts folded");
    find("onerror");
    expect(one("#panel h1").textContent.includes("img src=x onerror"), "a hostile name is shown as it is");
    expect(all("img").length === 0 && document.title !== "owned", "a hostile name does nothing");

    find("block_777/ tanh");
    expect(one("#panel h1").textContent === "net/block_777/a/right", "search leads to a node");
    const frame = one(".chosen > .frame").getBoundingClientRect();
    expect(frame.top > 0 && frame.bottom < innerHeight, "the node is in sight");
    one("#panel a").click();
    expect(one("#panel h1").textContent === "net/block_776/sum", "an input is a link");
    expectNoOverlap();

    const shown = all(".box").length;
    click(one(".box.open > .tint"));
    expect(all(".box").length < shown, "a scope folds");

    const place = () => one("#world").getAttribute("transform");
    const before = place();
    pointer(one("#canvas"), "pointerdown");
    pointer(one("#canvas"), "pointermove", 90);
    pointer(one("#canvas"), "pointerup", 90);
    const dragged = place();
    one("#canvas").dispatchEvent(new WheelEvent("wheel", { deltaY: -20, ctrlKey: true }));
    expect(before !== dragged && dragged.split("scale")[1] !== place().split("scale")[1], "it pans and zooms");

    for (let level = 0; level < 4; ++level) one("#unfold").click();
    expect(all(".box:not(.open)").length === 5004, "every node can be shown");
    expect(all(".edge").every((edge) => !edge.getAttribute("d").includes("NaN")), "every edge has a path");
    expectNoOverlap();
    document.title = "all holds";
  } catch (error) {
    document.title = `failed: ${error.message}`;
  }
}
