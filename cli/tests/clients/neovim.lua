-- Edits the open rules file, and checks what the language server makes of it.

local function wait_for(words)
  local function first() return vim.diagnostic.get(0)[1] end
  assert(vim.wait(60000, function() return first() and first().message:find(words, 1, true) end), "no diagnostic with: " .. words)
  return first()
end

local function ask(method, character)
  local params = { textDocument = { uri = vim.uri_from_bufnr(0) }, position = { line = 0, character = character } }
  local _, reply = next(vim.lsp.buf_request_sync(0, method, params, 60000))
  return reply.result
end

local ok, failure = pcall(function()
  assert(wait_for('lifts = ["git-push"]').code == "shadowed")

  local line = "prefix_rule(['é'], lifts = ['git-psh'])"
  vim.api.nvim_buf_set_lines(0, 0, -1, false, { line })
  local found = wait_for('did you mean "git-push"')
  assert(found.severity == vim.diagnostic.severity.ERROR)
  assert(line:sub(found.col + 1, found.end_col) == "'git-psh'")

  assert(ask("textDocument/hover", 3).contents.value:find("prefix_rule(pattern, decision", 1, true))
  local labels = vim.tbl_map(function(item) return item.label end, ask("textDocument/completion", 33))
  assert(vim.tbl_contains(labels, "git-push"))
end)
io.stdout:write(ok and "passed" or failure)
vim.cmd("qall!")
