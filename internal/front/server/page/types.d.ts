// The parts of openapi.yaml's schemas that the page reads.

export interface Block {
  type: string;
  text?: string;
  json?: unknown;
  data?: string;
  format?: string;
  name?: string;
  id?: string;
  is_error?: boolean;
  size?: number;
  content?: Block[];
}

export interface Message {
  id: number;
  role: "user" | "assistant";
  content: Block[];
  agent?: string;
  tokens?: number;
  hidden?: boolean;
  hidden_by?: string;
  replaced?: { author: string; index: number }[];
  inserted_by?: string;
  before?: number;
}

export interface Usage {
  input_tokens: number;
  output_tokens: number;
  cache_read_tokens?: number;
}

export interface StateWrite {
  key: string;
  value?: unknown;
  author: string;
}

export interface Cycle {
  usage: Usage;
  step?: string;
  saved_tokens?: number;
}

/** One that is running has no stop reason. */
export interface StepRun {
  name: string;
  text: string;
  stop_reason?: string;
  before?: number;
}

export interface Turn {
  started: string;
  ended?: string;
  stop_reason?: string;
  error?: string;
  resumed?: boolean;
  cycles?: Cycle[];
  plugin_usage?: Record<string, Usage>;
  steps?: StepRun[];
  first_message: number;
  next_message: number;
  state?: StateWrite[];
}

/** A turn with its resumptions. `parts` says when each started. */
export interface WholeTurn extends Turn {
  parts: string[];
  cycles: Cycle[];
  steps: StepRun[];
  state: StateWrite[];
}

export interface Pending {
  id: string;
  plugin: string;
  question: string;
  choices?: string[];
}

export interface SessionInfo {
  id: string;
  agents: string[];
  status?: string;
  pending?: Pending[];
  title: string;
  updated: string;
  message_count: number;
  user?: string;
  problem?: string;
}

export interface Session extends SessionInfo {
  agent: string;
  total: number;
  messages: Message[];
  inserted?: Message[];
  turns?: Turn[];
  state: Record<string, unknown>;
  warnings?: string[];
}

export interface ToolSpec {
  name: string;
  description?: string;
}

export interface Outline {
  ids: [number, number][];
  edited?: Message[];
  tools?: ToolSpec[];
  saved_tokens?: number;
}

export interface Edit {
  op: string;
  from?: number;
  to?: number;
  id?: number;
  lasting?: boolean;
}

export interface TurnEvent {
  type: string;
  agent?: string;
  cycle?: number;
  text?: string;
  tool?: { id: string; name: string; plugin?: string };
  is_error?: boolean;
  tokens?: number;
  stop_reason?: string;
  usage?: Usage;
  duration_ns?: number;
  plugin?: string;
  hook?: string;
  decision?: string;
  message?: Message;
  request?: Outline;
  edits?: Edit[];
  key?: string;
  value?: unknown;
}

export interface Approval {
  id: string;
  plugin: string;
  text: string;
  choices?: string[];
}

export interface Result {
  stop_reason: string;
  error?: string;
  pending?: Pending[];
}

export interface Artifact {
  reference: string;
  content_type: string;
  size: number;
  created: string;
}

export interface Plugin {
  name: string;
  kind: string;
  source: string;
  sha256?: string;
  version?: string;
  description?: string;
  tools: string[];
  hooks: string[];
  grants: Record<string, string[] | Record<string, string>>;
  config?: object;
  changed?: string[];
  changed_at?: string;
}

export interface Agent {
  name: string;
  model: string;
  scripted: boolean;
  loaded: string;
  swap_error?: string;
  plugins: Plugin[];
  compiling?: string[];
}

/** Parsed Markdown. */
export type Tree = (string | { tag: string; href?: string; title?: string; align?: string; start?: string; children?: Tree })[];

/** A part of a list that is built again only when its version changes. */
export interface Item {
  key: string;
  version?: unknown;
  build(): Element;
}

export type Child = Node | string | false | null | undefined | Child[];
