// Sorts a turn's events into its cycles.

/** @import { ToolSpec, TurnEvent } from "./types" */

/**
 * An event, with what its plugin wrote and logged during that call, and for a request the tools on offer.
 * @typedef {{event: TurnEvent, effects: TurnEvent[], tools: ToolSpec[]}} Step
 * @typedef {{title: string, cycle?: number, steps: Step[]}} Stage
 */

/**
 * @param {TurnEvent[]} events
 * @returns {Stage[]}
 */
export function stagesOf(events) {
  /** @type {Stage} */
  let stage = { title: "Before the model", steps: [] };
  const stages = [stage];
  /** @type {TurnEvent[]} A call's effects come before the event of the call itself. */
  let effects = [];
  /** @type {ToolSpec[]} */
  let tools = [];
  let requested = 0;
  const spill = () => stage.steps.push(...effects.splice(0).map((event) => ({ event, effects: [], tools })));

  for (const event of events) {
    if (["state", "edit", "log"].includes(event.type)) {
      effects.push(event);
      continue;
    }
    const isCall = event.type === "hook";
    const own = effects.filter(({ plugin }) => isCall && plugin === event.plugin);
    effects = effects.filter((effect) => !own.includes(effect));
    spill();

    const cycle = event.type === "request" ? event.cycle : event.hook === "before_model" ? requested + 1 : stage.cycle;
    if (cycle !== stage.cycle) stages.push((stage = { title: `Cycle ${cycle}`, cycle, steps: [] }));
    else if (event.hook === "after_invocation" && stage.cycle) stages.push((stage = { title: "After the answer", steps: [] }));
    if (event.type === "request") [requested, tools] = [cycle ?? 0, event.request?.tools ?? tools];
    if (!["turn_start", "turn_end", "tool_call"].includes(event.type)) stage.steps.push({ event, effects: own, tools });
  }
  spill();
  return stages.filter(({ steps }) => steps.length > 0);
}
