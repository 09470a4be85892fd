// Finds the source position of generated code. Node's own --enable-source-maps stays off,
// since it would change the application's traces.
'use strict';

const { readFileSync } = require('node:fs');
const { SourceMap, findSourceMap } = require('node:module');
const { fileURLToPath, pathToFileURL } = require('node:url');
const { attempt } = require('./hooks.cjs');

/** @typedef {{file: string, line: number, column: number}} Position both counted from 1 */
/** @typedef {{map: import('node:module').SourceMap, base: URL}} LoadedMap */

/** @type {Map<string, LoadedMap | undefined>} by generated file */
const mapsOnDisk = new Map();

/**
 * @param {string} script a path, a URL, or a name such as node:events
 * @returns {string | null}
 */
function pathOf(script) {
  if (script.startsWith('file:')) return attempt(() => fileURLToPath(script)) ?? null;
  return script.startsWith('/') ? script : null;
}

/**
 * @param {LoadedMap} loaded
 * @param {Position} generated
 * @returns {Position | undefined}
 */
function lookUp({ map, base }, generated) {
  const entry = map.findEntry(generated.line - 1, generated.column - 1);
  // For a line that has no mapping, findEntry answers with an earlier line's.
  if (!('originalSource' in entry) || entry.generatedLine !== generated.line - 1) return undefined;
  const source = new URL(entry.originalSource, base);
  return {
    file: pathOf(source.href) ?? source.href,
    line: entry.originalLine + 1,
    column: entry.originalColumn + 1,
  };
}

/**
 * Loaders such as tsx leave their maps with Node.
 * @param {NodeJS.CallSite} site
 * @param {Position} generated
 * @returns {Position | undefined}
 */
function askNode(site, generated) {
  const map = findSourceMap(site.getFileName() ?? generated.file);
  return map && lookUp({ map, base: pathToFileURL(generated.file) }, generated);
}

/**
 * Jest, Vitest and ts-node compile in memory, and show their maps only in formatted traces.
 * @param {NodeJS.CallSite} site
 * @param {Position} generated
 * @returns {Position | undefined}
 */
function askTraceFormatter(site, generated) {
  const trace = Error.prepareStackTrace?.(new Error(), [site]);
  if (typeof trace !== 'string') return undefined;
  const match = /(?:at (?:async )?|\()((?:file:)?\/.*):(\d+):(\d+)\)?$/.exec(trace.trimEnd());
  const file = match && pathOf(match[1]);
  if (!match || !file) return undefined;
  const shown = { file, line: Number(match[2]), column: Number(match[3]) };
  const isUnmapped =
    file === generated.file && shown.line === generated.line && shown.column === generated.column;
  return isUnmapped ? undefined : shown;
}

/**
 * @param {string} file
 * @returns {LoadedMap | undefined}
 */
function loadMap(file) {
  const comments = readFileSync(file, 'utf8').matchAll(/^\/\/[#@] sourceMappingURL=(.+)$/gm);
  const address = [...comments].at(-1)?.[1].trim();
  if (!address) return undefined;

  const isInline = address.startsWith('data:');
  const base = isInline ? pathToFileURL(file) : new URL(address, pathToFileURL(file));
  const json = isInline
    ? Buffer.from(address.slice(address.indexOf(',') + 1), 'base64').toString()
    : readFileSync(base, 'utf8');

  const payload = JSON.parse(json);
  if (payload.sourceRoot) {
    const root = payload.sourceRoot.replace(/\/?$/, '/');
    payload.sources = payload.sources.map((/** @type {string} */ source) => root + source);
  }
  return { map: new SourceMap(payload), base };
}

/**
 * Compilers and bundlers name the map at the end of their output.
 * @param {Position} generated
 * @returns {Position | undefined}
 */
function askDisk(generated) {
  const { file } = generated;
  if (!mapsOnDisk.has(file)) {
    const loaded = attempt(() => loadMap(file));
    mapsOnDisk.set(file, loaded);
  }
  const loaded = mapsOnDisk.get(file);
  return loaded && lookUp(loaded, generated);
}

/**
 * @param {NodeJS.CallSite} site
 * @param {Position} generated where that site is
 * @returns {Position | undefined} nothing if no map covers it
 */
function originalPosition(site, generated) {
  return (
    attempt(() => askNode(site, generated)) ??
    attempt(() => askTraceFormatter(site, generated)) ??
    attempt(() => askDisk(generated))
  );
}

module.exports = { originalPosition, pathOf };
