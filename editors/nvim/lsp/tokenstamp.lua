--- Whether a file is worth a server. Which of these a host loads, the server knows.
---@param path string
---@return boolean
local function is_for_agents(path)
  local name = vim.fs.basename(path)
  local is_named = vim.iter({ 'SKILL.', 'AGENTS.', 'CLAUDE.', 'GEMINI.', 'copilot-instructions.' }):any(function(start)
    return vim.startswith(name, start)
  end)
  return is_named or vim.iter({ '/rules/', '/commands?/', '/agents?/' }):any(function(folder)
    return vim.fs.normalize(path):find(folder) ~= nil
  end)
end

local root_markers = { { '.tokenstamp.toml', '.git' }, 'skills' }

---@type vim.lsp.Config
return {
  cmd = { 'tokenstamp', 'lsp' },
  filetypes = { 'markdown' },
  root_markers = root_markers,

  -- Other Markdown files start no server. With no root, the server looks around the file itself.
  ---@param bufnr integer
  ---@param on_dir fun(root_dir?: string)
  root_dir = function(bufnr, on_dir)
    if is_for_agents(vim.api.nvim_buf_get_name(bufnr)) then
      on_dir(vim.fs.root(bufnr, root_markers))
    end
  end,

  -- The text that is counted must be the text that is saved. Neovim's incremental
  -- changes and 'fixendofline' both add a final newline to a file that has none.
  flags = { allow_incremental_sync = false },

  ---@param _ vim.lsp.Client
  ---@param bufnr integer
  on_attach = function(_, bufnr)
    if vim.fs.basename(vim.api.nvim_buf_get_name(bufnr)) == 'SKILL.md' then
      vim.bo[bufnr].fixendofline = false
      -- Neovim 0.11 cannot keep lenses up to date by itself. The hover says the same.
      if vim.lsp.codelens.enable then
        vim.lsp.codelens.enable(true, { bufnr = bufnr })
      end
    end
    if is_for_agents(vim.api.nvim_buf_get_name(bufnr)) then
      vim.lsp.inlay_hint.enable(true, { bufnr = bufnr })
    end
  end,

  -- Neovim clears a stopped server's diagnostics only in the buffers that it was attached to.
  ---@param client_id integer
  on_exit = vim.schedule_wrap(function(_, _, client_id)
    vim.diagnostic.reset(vim.lsp.diagnostic.get_namespace(client_id))
  end),

  capabilities = { experimental = { tokenstampCount = true, tokenstampMoved = true } },
  commands = {
    ---@param command lsp.Command
    ['tokenstamp.moved'] = function(command)
      require('tokenstamp.move').finish(unpack(vim.tbl_map(vim.uri_to_bufnr, command.arguments)))
    end,
  },
  handlers = {
    ---@param _ lsp.ResponseError?
    ---@param count { uri: string, tokens: integer|vim.NIL, status?: string }
    ['tokenstamp/count'] = function(_, count)
      local tokens = count.tokens ~= vim.NIL and count.tokens or nil
      vim.b[vim.uri_to_bufnr(count.uri)].tokenstamp_tokens = tokens
    end,
  },
}
