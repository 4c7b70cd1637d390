// Sorts a turn's events into its cycles.

/** @import { ToolSpec, TurnEvent } from "./types" */

/**
 * An event, with what its plugin wrote and logged during that call, and for a request the tools on offer.
 * @typedef {{event: TurnEvent, effects: TurnEvent[], tools: ToolSpec[], denied?: boolean}} Step
 * @typedef {{title: string, cycle?: number, shared?: boolean, steps: Step[]}} Stage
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
  /** @param {Omit<Stage, "steps">} next */
  const begin = (next) => stages.push((stage = { ...next, steps: [] }));
  const spill = () => stage.steps.push(...effects.splice(0).map((event) => ({ event, effects: [], tools })));

  /** @type {(event: TurnEvent, like: (other: TurnEvent) => boolean) => TurnEvent | undefined} */
  const lastOfCall = ({ tool }, like) => stage.steps.findLast(({ event }) => tool && event.tool?.id === tool.id && like(event))?.event;

  for (const event of events) {
    // A question that is still open is put again by each resume.
    const isRepeat = event.type === "question" && lastOfCall(event, ({ type, plugin }) => type !== "hook" && plugin === event.plugin)?.type === "question";
    if (isRepeat || event.decision === "ask") continue;
    if (["state", "edit", "log"].includes(event.type)) {
      effects.push(event);
      continue;
    }
    const isCall = event.type === "hook";
    const own = effects.filter(({ plugin }) => isCall && plugin === event.plugin);
    effects = effects.filter((effect) => !own.includes(effect));
    spill();

    const cycle = event.type === "request" ? event.cycle : event.hook === "before_model" ? requested + 1 : stage.cycle;
    if (event.hook === "after_invocation" && event.agent === events[0].agent && stage.shared) begin({ title: "After the answer" });
    else if (stage.shared) requested = 0; // each step counts its own cycles
    else if (event.type === "step" && !stage.cycle) begin({ title: "Steps", shared: true });
    // After a crash, the first request is what tells the number.
    else if (cycle !== stage.cycle && stage.cycle && requested === 0) Object.assign(stage, { title: `Cycle ${cycle}`, cycle });
    else if (cycle !== stage.cycle) begin({ title: `Cycle ${cycle}`, cycle });
    else if (event.hook === "after_invocation" && stage.cycle) begin({ title: "After the answer" });
    if (event.type === "request") [requested, tools] = [cycle ?? 0, event.request?.tools ?? tools];
    const denied = event.type === "tool_result" && lastOfCall(event, ({ hook }) => hook === "authorize_tool")?.decision === "deny";
    if (!["turn_start", "turn_end", "tool_call"].includes(event.type)) stage.steps.push({ event, effects: own, tools, denied });
  }
  spill();
  return stages.filter(({ steps }) => steps.length > 0);
}
