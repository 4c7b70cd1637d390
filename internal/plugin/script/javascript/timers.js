// Timers. While one of QuickJS's own is set, the interpreter sleeps until it is due after
// each promise job, so a timeout would always come before the work that it guards.
import * as os from "qjs:os";
import * as std from "qjs:std";

/** @typedef {{work: () => unknown, due: number, every?: number, fail: (error: unknown) => void}} Timer */

/** @type {Map<number, Timer>} */
const timers = new Map();
let lastID = 0;
/** @type {Timer["fail"]} */
let failCall = () => {};
/** @type {Promise<void> | undefined} */
let running;

/**
 * Rejects when a timer that is set from now on throws.
 * @returns {Promise<never>}
 */
export const timerFailure = () => new Promise((_, reject) => (failCall = reject));

/** Resolves when no timer and no promise job is left. */
export const allTimers = () => (running ??= runTimers());

export const clearAllTimers = () => timers.clear();

/** @param {number} rounds */
async function letJobsRun(rounds) {
  while (rounds-- > 0) await null;
}

/** @param {number} ms */
const pause = (ms) => new Promise((done) => os.setTimeout(done, ms));

/**
 * Two jobs run before a timer of 1 ms does, and both are ours only if no other is waiting.
 * @returns {Promise<boolean>}
 */
const isIdle = () =>
  new Promise((done) =>
    os.setTimeout(() => {
      let ran = false;
      Promise.resolve()
        .then()
        .then(() => (ran = true));
      os.setTimeout(() => done(ran), 1);
    }, 1),
  );

const inOrder = () => [...timers].sort(([, a], [, b]) => a.due - b.due);

async function runTimers() {
  for (;;) {
    await letJobsRun(100);
    const due = inOrder().filter(([, timer]) => timer.due <= performance.now());
    for (const [id, timer] of due) {
      if (timers.has(id)) fire(id, timer);
      await letJobsRun(10);
    }
    if (due.length > 0) continue;
    if (!(await isIdle())) await letJobsRun(1000);
    else if (timers.size > 0) await pause(Math.min(inOrder()[0][1].due - performance.now(), 100));
    else break;
  }
  running = undefined;
}

/**
 * @param {number} id
 * @param {Timer} timer
 */
async function fire(id, timer) {
  if (timer.every === undefined) timers.delete(id);
  else timer.due = performance.now() + timer.every;
  try {
    await timer.work();
  } catch (error) {
    timer.fail(error); // its own call, which it may have outlived
    std.err.puts(`A timer threw ${error}\n`);
  }
}

/** @param {boolean} repeats */
const setter =
  (repeats) =>
  (/** @type {Function} */ work, /** @type {unknown} */ delay, /** @type {unknown[]} */ ...args) => {
    const wait = Math.max(Number(delay) || 0, 0);
    timers.set(++lastID, { work: () => work(...args), due: performance.now() + wait, every: repeats ? wait : undefined, fail: failCall });
    allTimers();
    return lastID;
  };

export const afterDueTimers = () => new Promise((done) => setter(false)(done, 0));

/** @param {number} id */
const clear = (id) => void timers.delete(id);

Object.assign(globalThis, { setTimeout: setter(false), setInterval: setter(true), clearTimeout: clear, clearInterval: clear });
