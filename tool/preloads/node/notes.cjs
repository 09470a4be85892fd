// The file through which unknot learns where each request comes from: one line of JSON for each.
'use strict';

// Taken now, since tests may mock the module or replace the environment later.
const { accessSync, constants, openSync, writeSync } = require('node:fs');
const { UNKNOT_NOTES: notesPath = '', UNKNOT_CODE: code = '' } = process.env;

/** Folders that are the application's although they look like a library's. */
const codeFolders = code.split('\n').filter(Boolean);

const SQL_LENGTH = 120;

/** @type {number | undefined} */
let descriptor;

/** @returns {boolean} */
function areWanted() {
  try {
    accessSync(notesPath, constants.W_OK);
    return true;
  } catch {
    return false;
  }
}

/**
 * Replaces lone surrogates, which UTF-8 cannot hold.
 * @param {string} text
 * @returns {string}
 */
function wellFormed(text) {
  return Buffer.from(text).toString();
}

/**
 * Announces the next request on a connection. One write keeps the line whole among those of
 * other processes.
 * @param {unknown} pid the server process of the connection
 * @param {string} text the statement
 * @param {import('./origin.cjs').Origin} origin
 */
function write(pid, text, origin) {
  if (typeof pid !== 'number') return;
  const note = {
    pid,
    sql: text.slice(0, SQL_LENGTH).split(/[^\x01-\x7f]/, 1)[0],
    stack: origin.stack(),
    test: origin.test && wellFormed(origin.test),
  };
  descriptor ??= openSync(notesPath, constants.O_WRONLY | constants.O_APPEND);
  writeSync(descriptor, `${JSON.stringify(note)}\n`);
}

module.exports = { areWanted, codeFolders, wellFormed, write };
