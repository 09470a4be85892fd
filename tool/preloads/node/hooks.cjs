// Ways to observe other people's objects without changing what they do.
'use strict';

/** @type {WeakSet<Function>} */
const wrappers = new WeakSet();

/**
 * Runs the preload's own work, whose failure must never reach the application.
 * @template T
 * @param {() => T} work
 * @returns {T | undefined}
 */
function attempt(work) {
  try {
    return work();
  } catch {
    return undefined;
  }
}

/**
 * Sends calls of a method through `around`, unless they already go through a wrapper of ours.
 * The wrapper has the method's name, length and properties.
 * @param {any} owner
 * @param {string} name
 * @param {(original: Function, self: any, args: any[]) => any} around
 */
function wrap(owner, name, around) {
  const original = owner[name];
  if (typeof original !== 'function' || wrappers.has(original)) return;
  const wrapper = new Proxy(original, { apply: around });
  wrappers.add(wrapper);
  owner[name] = wrapper;
}

/**
 * The object in the prototype chain of `object` that defines `name`.
 * @param {object} object
 * @param {string} name
 * @returns {any}
 */
function ownerOf(object, name) {
  let owner = object;
  while (!Object.hasOwn(owner, name)) owner = Object.getPrototypeOf(owner);
  return owner;
}

/**
 * Does what an assignment would do if no prototype had a setter for `name`.
 * @param {object} object
 * @param {string} name
 * @param {unknown} value
 */
function assignOwn(object, name, value) {
  const property = { value, writable: true, enumerable: true, configurable: true };
  Reflect.defineProperty(object, name, property);
}

/**
 * Reports each heir of `prototype` that is given the property `name`.
 * @param {object} prototype
 * @param {string} name
 * @param {(heir: any) => void} report
 */
function onAssignment(prototype, name, report) {
  Object.defineProperty(prototype, name, {
    configurable: true,
    set(value) {
      assignOwn(this, name, value);
      attempt(() => report(this));
    },
  });
}

module.exports = { assignOwn, attempt, onAssignment, ownerOf, wrap };
