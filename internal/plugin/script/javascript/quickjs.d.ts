// What the library uses of QuickJS.
declare const scriptArgs: string[];
declare const console: { log(...values: unknown[]): void };
declare const TextDecoder: typeof import("./fetch.js").TextDecoder;
declare const performance: { now(): number };
declare function atob(text: string): string;
declare function btoa(text: string): string;

declare module "qjs:std" {
  export interface File {
    getline(): string;
    readAsString(): string;
    readAsArrayBuffer(): ArrayBuffer;
    puts(text: string): void;
    write(buffer: ArrayBufferLike, offset: number, length: number): number;
    flush(): void;
    close(): number;
  }
  export const err: File;
  export function open(path: string, mode: string, outcome?: { errno: number }): File;
  export function strerror(errno: number): string;
  export function getenviron(): Record<string, string>;
  export function evalScript(code: string, options: { async: true }): Promise<{ value: unknown }>;
}

declare module "qjs:os" {
  export function chdir(path: string): number;
  export function readdir(path: string): [string[], number];
  export function stat(path: string): [object, number];
  export function setTimeout(work: (value?: unknown) => void, delay: number): unknown;
}
