// What a reader would find wrong with the page, as a list of sentences.
async () => {
  await window.MathJax?.startup?.promise;
  const faults = [];
  const main = document.querySelector("article.bd-article") ?? document.querySelector("main");
  const all = (selector) => [...main.querySelectorAll(selector)];
  const quote = (node) => JSON.stringify(node.textContent.trim().slice(0, 120));

  // MathJax draws an unknown macro in red, without calling it an error.
  const bad = 'mjx-merror, [data-mjx-error], mjx-mtext[style*="red"], [data-mml-node][fill="red"]';
  for (const maths of all(".math")) {
    if (!maths.querySelector("mjx-container")) faults.push(`maths not rendered: ${quote(maths)}`);
    else if (maths.querySelector(bad)) faults.push(`broken maths: ${quote(maths)}`);
  }

  const markup = /\$|\\[a-zA-Z]{2,}|\\[([]|`|\*\*|\{\w+\}|:::|\|\s*:?-{2,}|^\s*\|.*\|\s*$|\]\(|^#+ |:\w+:/m;
  const walker = document.createTreeWalker(main, NodeFilter.SHOW_TEXT);
  while (walker.nextNode()) {
    const node = walker.currentNode;
    const literal = node.parentElement.closest("pre, code, script, style, .math, .sig");
    if (!literal && markup.test(node.data)) faults.push(`raw markup: ${quote(node)}`);
  }

  for (const image of all("img")) {
    await image.decode().catch(() => faults.push(`missing image: ${image.src.slice(0, 120)}`));
    if (!image.alt || image.alt.endsWith(".png")) faults.push("image without a description");
  }

  // The book's theme hides what overflows the column, so measure the column as well as the page.
  for (const box of [document.documentElement, main]) {
    if (box.scrollWidth > box.clientWidth + 1) faults.push(`sideways scrolling in ${box.tagName}`);
  }
  return faults;
}
