// Ranks rows against words or a pasted error, by the rule of insights/word_search.py. A test holds the two together.

let searchIndex;

function listOfWords(text) {
  return text.toLowerCase().match(/[\p{L}\p{N}_]+/gu) ?? [];
}

function fixedWordsOf(text) {
  return new Set(listOfWords(text.replace(new RegExp(data.search.unfixed, "g"), " ")));
}

function pairsOf(text) {
  return listOfWords(text).flatMap((word, at, words) => (at ? [`${words[at - 1]} ${word}`] : []));
}

function buildSearchIndex() {
  const fixed = new Map();
  const fixedWords = (at) => fixed.get(at) ?? fixed.set(at, fixedWordsOf(data.texts[at])).get(at);
  const entries = data.rows.flatMap((row) =>
    row.variants.map(([test, message, example, lastSeen]) => ({ row, lastSeen, parts: [fixedWords(test), fixedWords(message)], test: data.texts[test], example: data.texts[example] })),
  );
  const counts = new Map();
  for (const words of fixed.values()) for (const word of words) counts.set(word, (counts.get(word) ?? 0) + 1);
  // Whole numbers, so that equal sets of words weigh the same in any order.
  const weightOf = (word) => Math.round(100 * Math.log(1 + fixed.size / (counts.get(word) ?? 1)));
  return { source: data, entries, weigh: (words) => [...words].reduce((sum, word) => sum + weightOf(word), 0) };
}

function compareFits(a, b) {
  const at = a.findIndex((value, place) => value !== b[place]);
  return at < 0 ? 0 : b[at] - a[at];
}

function rowsLike(query) {
  if (searchIndex?.source !== data) searchIndex = buildSearchIndex();
  const { entries, weigh } = searchIndex;
  const [asked, pairs] = [fixedWordsOf(query), new Set(pairsOf(query))];
  const plain = [...asked].filter((word) => !/\d/.test(word));
  const enough = data.search.leastShare * weigh(plain);
  const fits = new Map();
  for (const { row, lastSeen, parts, test, example } of entries) {
    const hits = parts.map((words) => [...words].filter((word) => asked.has(word)));
    const shared = weigh(new Set(hits.flat()));
    if (!shared) continue;
    if (!parts.some((words, at) => hits[at].length > 0 && weigh(hits[at]) >= data.search.leastShare * weigh(words))) {
      const known = new Set([...listOfWords(example), ...hits.flat()]);
      if (weigh(plain.filter((word) => known.has(word))) < enough) continue;
    }
    const whole = weigh(new Set(hits.filter((own, at) => own.length === parts[at].size).flat()));
    const asPrinted = new Set([...pairsOf(test), ...pairsOf(example)].filter((pair) => pairs.has(pair)));
    const fit = [1 - row.generic, shared, whole, asPrinted.size, lastSeen];
    if (!fits.has(row) || compareFits(fit, fits.get(row)) < 0) fits.set(row, fit);
  }
  return [...fits].sort((a, b) => compareFits(a[1], b[1])).map(([row]) => row);
}

function rowsContaining(query) {
  const words = query.toLowerCase().split(/\s+/);
  const hasAll = (row) => {
    const texts = row.variants.flatMap((variant) => variant.slice(0, 3).map((at) => data.texts[at]));
    row.text ??= [row.id, row.title, row.ticket, row.note, ...texts].join("\n").toLowerCase();
    return words.every((word) => row.text.includes(word));
  };
  return data.rows.filter(hasAll).sort((a, b) => isAlive(b) - isAlive(a));
}

function searchRows(query) {
  const found = new Set(present([rowsById.get(query), rowsLike(query), rowsContaining(query)]));
  return [...found].sort((a, b) => a.generic - b.generic);
}
