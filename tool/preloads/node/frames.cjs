// Turns call sites into the application's own frames, in its source files.
'use strict';

const { existsSync, readFileSync } = require('node:fs');
const { attempt } = require('./hooks.cjs');
const { codeFolders, wellFormed } = require('./notes.cjs');
const { originalPosition, pathOf } = require('./source-maps.cjs');

/** @typedef {[file: string, line: number, name: string]} Frame */

const MAX_FRAMES = 12;

// Prisma can copy its runtime into the application, beside the client that it generates.
const LIBRARY = /\/node_modules\/|^\/usr\/(share|lib)\/nodejs\/|\/prisma\/runtime\//;

/** @type {Map<string, string | null>} a script's path by its name; null for a library */
const scripts = new Map();

/** @type {Map<string, Frame | null>} by generated position; null if it is not to be shown */
const frames = new Map();

/** @type {Map<string, number[]>} by file */
const lineLengths = new Map();

/**
 * @param {string} file
 * @returns {boolean}
 */
function isLibrary(file) {
  if (file.startsWith(`${__dirname}/`)) return true;
  if (!LIBRARY.test(file)) return false;
  return !codeFolders.some(
    (folder) => file.startsWith(`${folder}/`) && !LIBRARY.test(file.slice(folder.length)),
  );
}

/**
 * @param {string} script
 * @returns {string | null}
 */
function applicationFile(script) {
  let file = scripts.get(script);
  if (file === undefined) {
    file = pathOf(script);
    if (file !== null && isLibrary(file)) file = null;
    scripts.set(script, file);
  }
  return file;
}

/**
 * Code that was rewritten in memory without a map, as by nyc, has positions that its file lacks.
 * @param {import('./source-maps.cjs').Position} position
 * @returns {boolean}
 */
function isOnDisk({ file, line, column }) {
  let lengths = lineLengths.get(file);
  if (!lengths) {
    const lines = attempt(() => readFileSync(file, 'utf8').split('\n')) ?? [];
    lengths = lines.map((text) => text.length);
    lineLengths.set(file, lengths);
  }
  return column <= (lengths[line - 1] ?? 0);
}

/**
 * @param {NodeJS.CallSite} site
 * @param {string} file
 * @returns {Frame | null}
 */
function resolve(site, file) {
  const line = site.getLineNumber();
  if (!line) return null;
  const name = wellFormed(site.getFunctionName() ?? '');
  const generated = { file, line, column: site.getColumnNumber() ?? 1 };
  const original = originalPosition(site, generated);
  if (original && isLibrary(original.file)) return null;
  // Packages often ship maps without their sources. The user must be able to open the file.
  if (original && existsSync(original.file)) return [original.file, original.line, name];
  return isOnDisk(generated) ? [file, line, name] : null;
}

/**
 * @param {NodeJS.CallSite[]} sites innermost first
 * @returns {Frame[]}
 */
function applicationFrames(sites) {
  /** @type {Frame[]} */
  const found = [];
  for (const site of sites) {
    const file = applicationFile(site.getFileName() ?? '');
    if (file === null) continue;
    const position = `${file}:${site.getLineNumber()}:${site.getColumnNumber()}`;
    if (!frames.has(position)) frames.set(position, resolve(site, file));
    const frame = frames.get(position);
    const inner = found.at(-1);
    if (frame && !(frame[0] === inner?.[0] && frame[1] === inner[1])) found.push(frame);
    if (found.length === MAX_FRAMES) break;
  }
  return found;
}

module.exports = { MAX_FRAMES, applicationFrames };
