// The page's texts whose contrast is under 4.5:1. Icons and disabled controls are exempt.
() => {
  const canvas = new OffscreenCanvas(1, 1).getContext("2d", {willReadFrequently: true});
  const rgba = colour => {
    canvas.clearRect(0, 0, 1, 1); canvas.fillStyle = colour; canvas.fillRect(0, 0, 1, 1);
    const [r, g, b, a] = canvas.getImageData(0, 0, 1, 1).data;
    return [r, g, b, a / 255];
  };
  const over = (top, under, alpha) => under.map((value, at) => value + (top[at] - value) * alpha);
  const linear = value => (value /= 255) <= 0.04045 ? value / 12.92 : ((value + 0.055) / 1.055) ** 2.4;
  const light = ([r, g, b]) => 0.2126 * linear(r) + 0.7152 * linear(g) + 0.0722 * linear(b) + 0.05;
  const faint = new Set(), texts = document.createTreeWalker(document.body, NodeFilter.SHOW_TEXT);
  while (texts.nextNode()) {
    const element = texts.currentNode.parentElement, text = texts.currentNode.data.trim();
    if (!/[\p{L}\d]/u.test(text) || !element.checkVisibility({opacityProperty: true, visibilityProperty: true})) continue;
    if (element.closest(":disabled, [data-stale=true], [translate=no], [role=img], canvas")) continue;
    const chain = [];
    for (let each = element; each; each = each.parentElement) chain.unshift(getComputedStyle(each));
    let ground = [255, 255, 255], opacity = 1;
    for (const style of chain) {
      opacity *= style.opacity;
      const fill = rgba(style.backgroundColor);
      ground = over(fill, ground, fill[3] * opacity);
    }
    const ink = rgba(element instanceof SVGElement ? chain.at(-1).fill : chain.at(-1).color);
    const ratio = light(over(ink, ground, ink[3] * opacity)) / light(ground);
    if (Math.max(ratio, 1 / ratio) < 4.5) faint.add(`${text.slice(0, 30)}: ${Math.max(ratio, 1 / ratio).toFixed(1)}`);
  }
  return [...faint];
}
