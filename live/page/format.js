const compactFormat = new Intl.NumberFormat("en", { notation: "compact", maximumSignificantDigits: 3 });

export const compact = n => compactFormat.format(n);

export const whole = n => n.toLocaleString("en");

export function bytes(n) {
  const power = Math.min(Math.floor(Math.log2(Math.max(n, 1)) / 10), 4);
  return `${Number((n / 1024 ** power).toFixed(1))} ${["B", "KiB", "MiB", "GiB", "TiB"][power]}`;
}

// real hides the noise in the last digits of a float, but none before its point.
export const real = x => String(Math.abs(x) >= 1e7 ? Number(x.toFixed(2)) : Number(x.toPrecision(9)));

// time shortens RFC 3339 in UTC to milliseconds.
export const time = text => text.replace("T", " ").replace(/(\.\d+)?Z$/, (_, fraction = "") => fraction && fraction.padEnd(4, "0").slice(0, 4));

// columnFormat returns how to write the cells of one column alike: numbers with the same decimals,
// and times without their date if they all have one, which is then the note.
export function columnFormat(type, texts) {
  texts = texts.filter(text => text !== null && text !== undefined);
  if (type === "TIMESTAMP") {
    const date = texts[0]?.slice(0, 10), oneDay = texts.every(text => text.startsWith(date));
    return { note: oneDay ? date : undefined, write: text => time(text).slice(oneDay ? 11 : 0) };
  }
  if (type !== "DOUBLE") return { write: text => text };
  const short = text => Number.isFinite(Number(text)) ? real(Number(text)) : text, plain = text => /^-?[\d.]+$/.test(text);
  const decimals = Math.max(0, ...texts.map(short).filter(plain).map(text => text.split(".")[1]?.length ?? 0));
  return { write: text => plain(short(text)) && decimals <= 7 ? Number(short(text)).toFixed(decimals) : short(text) };
}
