//! A hook in Rust: it hides the configured words in every tool result, before
//! the model sees it. Build it with
//! `cargo build --release --target wasm32-unknown-unknown`.

use extism_pdk::{Error, FnResult, Json, host_fn, plugin_fn};
use serde::Deserialize;
use serde_json::{Value, json};

#[derive(Deserialize)]
struct Call {
    config: Config,
    result: Block,
}

#[derive(Deserialize)]
struct Config {
    words: Vec<String>,
}

/// The description of a block. Its body stays on the host, behind the handle.
#[derive(Deserialize)]
struct Block {
    #[serde(rename = "type")]
    kind: String,
    handle: u64,
    #[serde(default)]
    content: Vec<Block>,
}

#[host_fn]
extern "ExtismHost" {
    fn agenthost_service(request: String) -> String;
}

#[plugin_fn]
pub fn agenthost_describe() -> FnResult<Value> {
    Ok(json!({
        "abi": 1,
        "description": "Hides words in tool results.",
        "version": env!("CARGO_PKG_VERSION"),
        "config_schema": {
            "type": "object",
            "properties": {"words": {"type": "array", "items": {"type": "string", "minLength": 1}}},
            "required": ["words"],
            "additionalProperties": false,
        },
        "hooks": [{"hook": "after_tool", "modify": true}],
    }))
}

#[plugin_fn]
pub fn agenthost_call(Json(call): Json<Call>) -> FnResult<Value> {
    let content = call
        .result
        .content
        .iter()
        .map(|block| redact(block, &call.config.words))
        .collect::<Result<Vec<_>, _>>()?;
    Ok(json!({"decision": "continue", "content": content}))
}

/// Returns a block with the words hidden, or its handle if it has none of them.
fn redact(block: &Block, words: &[String]) -> Result<Value, Error> {
    if block.kind == "text" || block.kind == "json" {
        let text = read_text(block.handle)?;
        let hidden = words
            .iter()
            .fold(text.clone(), |text, word| text.replace(word, "[hidden]"));
        if hidden != text {
            return Ok(json!({"type": "text", "text": hidden}));
        }
    }
    Ok(json!({"type": block.kind, "handle": block.handle}))
}

/// A request and its response are each a line of JSON, then the raw body.
fn read_text(handle: u64) -> Result<String, Error> {
    let request = json!({"method": "body.read", "handle": handle});
    // SAFETY: the host provides this import, with this signature.
    let response = unsafe { agenthost_service(format!("{request}\n"))? };
    let (header, body) = response.split_once('\n').unwrap_or((&response, ""));
    match serde_json::from_str::<Value>(header)?["error"].as_str() {
        Some(error) => Err(Error::msg(error.to_owned())),
        None => Ok(body.to_owned()),
    }
}
