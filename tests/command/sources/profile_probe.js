// Appended to a profile's page. Uses it as a person would, and leaves what it saw in the title.
{
  const canvas = document.querySelector("canvas"), box = canvas.getBoundingClientRect();
  const texts = selector => [...document.querySelectorAll(selector)].map(each => each.textContent);
  const look = () => ({view: texts("#view")[0], picture: canvas.toDataURL()});
  const send = (Kind, name, x, y, more) =>
    canvas.dispatchEvent(new Kind(name, {clientX: box.left + x, clientY: box.top + y, ...more}));
  const seen = {items: texts(".finding .item"), marked: texts(".marked"), cards: texts(".finding"), tooltips: []};
  for (let x = 130; x < box.width; x += 2) {
    send(PointerEvent, "pointermove", x, 30);
    seen.tooltips.push(texts("#tooltip")[0]);
  }
  seen.whole = look();
  send(WheelEvent, "wheel", 400, 30, {deltaY: -400});
  seen.zoomed = look();
  send(PointerEvent, "pointerdown", 400, 30);
  send(PointerEvent, "pointermove", 350, 30);
  send(PointerEvent, "pointerup", 350, 30);
  seen.panned = look();
  document.querySelector("#zoom-all").click();
  seen.restored = look();
  [...document.querySelectorAll(".finding")].find(card => /duplicate-transferdata/.test(card.textContent)).click();
  seen.highlighted = look();
  seen.shown = texts(".shown").join("");
  seen.injected = document.querySelectorAll("#injected").length;
  document.title = encodeURIComponent(JSON.stringify(seen));
}
