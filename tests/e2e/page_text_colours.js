// Evaluated in the page: [text, its colour, the colours under it from the top] for all text that
// is shown, in elements and on canvases. A colour is [red, green, blue, opacity].
(async () => {
  const probe = new OffscreenCanvas(1, 1).getContext("2d", { willReadFrequently: true });
  const read = (draw) => {
    probe.clearRect(0, 0, 1, 1);
    draw();
    return [...probe.getImageData(0, 0, 1, 1).data].map((level) => level / 255);
  };
  const pixel = ({ canvas }, x, y) =>
    read(() => probe.drawImage(canvas, -Math.floor(x), -Math.floor(y)));
  const parse = (fillStyle) => read(() => Object.assign(probe, { fillStyle }).fillRect(0, 0, 1, 1));
  const under = (node) =>
    node ? [parse(getComputedStyle(node).backgroundColor), ...under(node.parentElement)] : [];
  const found = [];
  const walker = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const { data, parentElement: parent } = walker.currentNode;
    if (data.trim() && parent.checkVisibility()) {
      found.push([data, parse(getComputedStyle(parent).color), under(parent)]);
    }
  }
  const { prototype } = CanvasRenderingContext2D;
  const { fillText } = prototype;
  prototype.fillText = function (text, x, y, ...rest) {
    const layers = [pixel(this, x + 1, y), ...under(this.canvas)];
    found.push([`canvas: ${text}`, parse(this.fillStyle), layers]);
    fillText.call(this, text, x, y, ...rest);
  };
  dispatchEvent(new Event("resize"));
  await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)));
  prototype.fillText = fillText;
  return found;
})();
