// V8's view of the current stack, with the functions that await it.
'use strict';

const vm = require('node:vm');

// A context of our own has an Error of its own, so the application's stackTraceLimit and
// prepareStackTrace are never touched.
const CAPTURE = `
  Error.prepareStackTrace = (_, sites) => sites;
  (limit) => {
    Error.stackTraceLimit = limit + 1;
    return new Error().stack.slice(1);
  }`;

/** @type {(limit: number) => NodeJS.CallSite[]} the innermost sites, from the caller's on */
const callSites = new vm.Script(CAPTURE).runInNewContext();

module.exports = { callSites };
