//! `execgate lsp`: a language server for rules files.

mod diagnostics;
mod words;

use std::{collections::HashMap, process::ExitCode};

use lsp_server::{Connection, ErrorCode, Message, Notification, Request, Response};
use serde_json::{Value, json};

/// The text of each open file, by its URI.
type Documents = HashMap<String, String>;

pub fn run() -> anyhow::Result<ExitCode> {
    // A file is evaluated as soon as it is opened, whoever wrote it.
    crate::worker::limit_memory();
    let (connection, threads) = Connection::stdio();
    connection.initialize(json!({
        "textDocumentSync": { "openClose": true, "change": 1, "save": true },
        "hoverProvider": true,
        "completionProvider": { "triggerCharacters": ["\"", "/"] },
    }))?;
    let (mut documents, mut stale) = (Documents::new(), Vec::new());
    for message in &connection.receiver {
        match message {
            Message::Request(request) if connection.handle_shutdown(&request)? => break,
            Message::Request(request) => {
                connection.sender.send(answer(request, &documents).into())?
            }
            Message::Notification(notice) => {
                stale.extend(note(notice, &mut documents).filter(|uri| !stale.contains(uri)))
            }
            Message::Response(_) => {}
        }
        // While the user types, only the latest text is compiled.
        for uri in stale.extract_if(.., |_| connection.receiver.is_empty()) {
            let found =
                documents.get(&uri).map(|text| diagnostics::of(&uri, text)).unwrap_or_default();
            let report = json!({ "uri": uri, "diagnostics": found });
            connection.sender.send(
                Notification::new("textDocument/publishDiagnostics".to_owned(), report).into(),
            )?;
        }
    }
    drop(connection);
    threads.join()?;
    Ok(ExitCode::SUCCESS)
}

/// Gives the file whose diagnostics may have changed.
fn note(
    Notification { method, params }: Notification,
    documents: &mut Documents,
) -> Option<String> {
    let uri = params["textDocument"]["uri"].as_str()?.to_owned();
    let text = match method.strip_prefix("textDocument/")? {
        "didOpen" => &params["textDocument"]["text"],
        "didChange" => &params["contentChanges"].as_array()?.last()?["text"],
        "didClose" => return documents.remove(&uri).map(|_| uri),
        "didSave" => return Some(uri),
        _ => return None,
    };
    documents.insert(uri.clone(), text.as_str()?.to_owned());
    Some(uri)
}

fn answer(Request { id, method, params }: Request, documents: &Documents) -> Response {
    let place = || {
        let text = documents.get(params["textDocument"]["uri"].as_str()?)?;
        Some((text, offset(text, &params["position"])?))
    };
    match &method[..] {
        "textDocument/hover" => {
            Response::new_ok(id, place().and_then(|(text, at)| words::hover(text, at)))
        }
        "textDocument/completion" => Response::new_ok(
            id,
            place().map(|(text, at)| words::completions(text, at, &params["position"])),
        ),
        _ => Response::new_err(
            id,
            ErrorCode::MethodNotFound as i32,
            format!("{method} is not supported"),
        ),
    }
}

/// The protocol counts a line's UTF-16 units.
fn offset(text: &str, position: &Value) -> Option<usize> {
    let (line, mut units) =
        (usize::try_from(position["line"].as_u64()?).ok()?, position["character"].as_u64()?);
    let start: usize = text.split_inclusive('\n').take(line).map(str::len).sum();
    let before = text[start..].chars().take_while(|&c| {
        let is_before = units > 0 && c != '\n';
        units = units.saturating_sub(c.len_utf16() as u64);
        is_before
    });
    Some(start + before.map(char::len_utf8).sum::<usize>())
}
