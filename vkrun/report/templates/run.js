const filters = document.getElementById("filters");
const cases = document.getElementById("cases");
const more = document.getElementById("more");
const rows = [...cases.children];
const page = Number(cases.dataset.page);

function show(limit) {
  const { text, ...wanted } = Object.fromEntries(new FormData(filters));
  const chosen = Object.entries(wanted).filter(([, value]) => value);
  let matching = 0;
  for (const row of rows) {
    const matches =
      chosen.every(([name, value]) => row.dataset[name] === value) &&
      (!text || row.querySelector("code").textContent.toLowerCase().includes(text.toLowerCase()));
    row.hidden = !matches || ++matching > limit;
  }
  document.getElementById("shown").textContent = `showing ${Math.min(matching, limit)} of ${matching}`;
  more.hidden = matching <= limit;
  more.onclick = () => show(2 * limit);
}

filters.oninput = () => show(page);
filters.onsubmit = (event) => event.preventDefault();
show(page);
