// The name of the running test, read from the runner's own state. Where tests run concurrently
// and the runner cannot tell whose turn it is, there is no name.
'use strict';

const JEST_EXPECT = Symbol.for('$$jest-matchers-object');

/** @type {Set<any>} tests of node:test that have started */
const nodeTests = new Set();

/** @type {Set<WeakRef<any>>} the globals of the contexts in which test files may run */
const sandboxes = new Set();

/** @type {any} */
let mochaRunner;

function forgetEndedNodeTests() {
  for (const test of nodeTests) {
    if (test.endTime) nodeTests.delete(test);
  }
}

/** @param {any} test */
function watchNodeTest(test) {
  forgetEndedNodeTests();
  if (test.parent) nodeTests.add(test);
}

/** @param {object} globals */
function watchSandbox(globals) {
  sandboxes.add(new WeakRef(globals));
}

/** @param {object} runner */
function watchMocha(runner) {
  mochaRunner = runner;
}

/** @returns {string | undefined} */
function nodeTestName() {
  forgetEndedNodeTests();
  const running = [...nodeTests];
  const innermost = running.filter((test) => !running.some((other) => other.parent === test));
  if (innermost.length !== 1) return undefined;
  const names = [];
  for (let test = innermost[0]; test.parent; test = test.parent) names.unshift(test.name);
  return names.join(' > ');
}

/** @returns {string | undefined} */
function mochaTestName() {
  const runnable = mochaRunner?.currentRunnable;
  return runnable?.type === 'test' && !runnable.state ? runnable.fullTitle() : undefined;
}

/**
 * @param {any} globals
 * @returns {string | undefined}
 */
function vitestName(globals) {
  const test = globals.__vitest_worker__?.current;
  if (test?.type !== 'test' || test.concurrent || test.result?.state !== 'run') return undefined;
  const names = [];
  for (let task = test; task && task !== test.file; task = task.suite) names.unshift(task.name);
  return names.filter(Boolean).join(' > ');
}

/**
 * @param {any} globals
 * @returns {string | undefined}
 */
function jestName(globals) {
  const expectState = globals[JEST_EXPECT]?.state;
  if (!expectState) return undefined;
  const concurrent = expectState.currentConcurrentTestName?.();
  if (concurrent) return concurrent;
  // currentTestName outlives its test, so ask the runner whether one is running.
  const runnerKey = Object.getOwnPropertySymbols(globals).find(
    (key) => key.description === 'JEST_STATE_SYMBOL',
  );
  const test = runnerKey && globals[runnerKey].currentlyRunningTest;
  return test && !test.concurrent ? expectState.currentTestName : undefined;
}

/** @returns {string | undefined} */
function sandboxedTestName() {
  for (const sandbox of sandboxes) {
    const globals = sandbox.deref();
    if (!globals) sandboxes.delete(sandbox);
    const name = globals && (jestName(globals) ?? vitestName(globals));
    if (name) return name;
  }
  return undefined;
}

/** @returns {string | undefined} */
function runningTest() {
  return nodeTestName() ?? mochaTestName() ?? vitestName(globalThis) ?? sandboxedTestName();
}

module.exports = { runningTest, watchMocha, watchNodeTest, watchSandbox };
