// Ranks rows against words or a pasted error, by the rule of insights/word_search.py. A test holds the two together.

const LONGEST_QUERY = 4000;
const LONGEST_LINE = 600;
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
  return { source: data, entries, texts: [...fixed.values()], weightOf, weigh: (words) => [...words].reduce((sum, word) => sum + weightOf(word), 0) };
}

function currentIndex() {
  return searchIndex?.source === data ? searchIndex : (searchIndex = buildSearchIndex());
}

// Of a long log, the lines that hold a known error or test, the most telling first.
function knownLines(lines) {
  const { texts, weigh, weightOf } = currentIndex();
  const byRarestWord = Map.groupBy(texts.filter((words) => words.size), (words) => [...words].reduce((a, b) => (weightOf(b) > weightOf(a) ? b : a)));
  const found = new Map();
  for (const line of lines) {
    const asked = fixedWordsOf(line);
    for (const words of [...asked].flatMap((word) => byRarestWord.get(word) ?? [])) {
      if (!found.has(words) && weigh([...words].filter((word) => asked.has(word))) >= data.search.leastShare * weigh(words)) found.set(words, line);
    }
  }
  return [...new Set([...found].sort(([a], [b]) => weigh(b) - weigh(a)).map(([, line]) => line))];
}

// The search lives in the address, so a long log has to be cut down.
function searchFor(text) {
  const oneLine = (some) => some.replace(/\s+/g, " ").trim();
  if (oneLine(text).length <= LONGEST_QUERY) return oneLine(text);
  const lines = text.split(/[\r\n]+/).map((line) => oneLine(line.slice(0, LONGEST_LINE)));
  let room = LONGEST_QUERY;
  const kept = knownLines(lines).filter((line) => (room -= line.length + 1) >= 0);
  const what = kept.length ? `its ${counted(kept.length, "line")} with a known error or test` : `its last ${number(LONGEST_QUERY)} characters, since no line has a known error`;
  announce(`This text is too long to search whole. The search is for ${what}.`);
  return kept.join(" ") || oneLine(text).slice(-LONGEST_QUERY);
}

function compareFits(a, b) {
  const at = a.findIndex((value, place) => value !== b[place]);
  return at < 0 ? 0 : b[at] - a[at];
}

function rowsLike(query) {
  const { entries, weigh } = currentIndex();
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

// Part of a name, or a line that has each word of the name, however its runner orders them.
function searchTests(query) {
  const [parts, asked] = [query.toLowerCase().replaceAll("#", ".").split(/\s+/), new Set(listOfWords(query))];
  return data.tests.filter((test) => {
    test.words ??= [...fixedWordsOf(test.name.replace(/\[.*\]$/, ""))];
    return parts.every((part) => test.name.toLowerCase().includes(part)) || (test.words.length > 0 && test.words.every((word) => asked.has(word)));
  });
}
