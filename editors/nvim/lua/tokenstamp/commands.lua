-- The subcommands of :Tokenstamp.
local M = {}

---@param message string
---@param level? integer
local function say(message, level)
  vim.notify('tokenstamp: ' .. message, level)
end

--- Starts a server for the working folder, so that a command about the project needs no open skill.
---@return vim.lsp.Client?
local function start_server()
  local config = vim.deepcopy(vim.lsp.config.tokenstamp)
  config.root_dir = vim.fs.root(vim.fn.getcwd(), config.root_markers) or vim.fn.getcwd()
  local id = vim.lsp.start(config, { attach = false })
  local client = id and vim.lsp.get_client_by_id(id)
  local is_ready = client and vim.wait(10000, function()
    return client.initialized
  end, 10)
  return is_ready and client or nil
end

--- Runs a command of the current buffer's server, or else of any.
---@param command string
---@param on_result fun(result: any)
local function execute(command, on_result)
  local client = vim.lsp.get_clients({ name = 'tokenstamp', bufnr = 0 })[1]
    or vim.lsp.get_clients({ name = 'tokenstamp' })[1]
    or start_server()
  if not client then
    return say('the server did not start; see :checkhealth tokenstamp', vim.log.levels.ERROR)
  end
  local params = { command = command, arguments = { vim.uri_from_bufnr(0) } }
  client:request('workspace/executeCommand', params, function(err, result)
    if err then
      return say(err.message, vim.log.levels.ERROR)
    end
    on_result(result)
  end, 0)
end

---@param markdown string
local function show(markdown)
  local bufnr = vim.api.nvim_create_buf(false, true)
  vim.api.nvim_buf_set_lines(bufnr, 0, -1, true, vim.split(markdown, '\n', { trimempty = true }))
  vim.bo[bufnr].filetype = 'markdown'
  vim.bo[bufnr].modifiable = false
  vim.bo[bufnr].bufhidden = 'wipe'
  local window = vim.api.nvim_open_win(bufnr, true, { split = 'below' })
  vim.wo[window][0].wrap = false
end

---@type table<string, fun()>
local subcommands = {
  restamp = function()
    execute('tokenstamp.restamp', function(changed)
      say(changed > 0 and 'restamped' or 'the stamp needs no change')
    end)
  end,

  ['restamp-all'] = function()
    execute('tokenstamp.restampAll', function(changed)
      say(changed > 0 and ('restamped %d; :wall saves those that are open'):format(changed) or 'restamped nothing')
    end)
  end,

  table = function()
    execute('tokenstamp.table', show)
  end,

  context = function()
    execute('tokenstamp.context', show)
  end,

  hints = function()
    vim.lsp.inlay_hint.enable(not vim.lsp.inlay_hint.is_enabled({ bufnr = 0 }), { bufnr = 0 })
  end,

  restart = function()
    vim.lsp.enable('tokenstamp', false)
    vim.wait(1000, function()
      return #vim.lsp.get_clients({ name = 'tokenstamp' }) == 0
    end)
    vim.lsp.enable('tokenstamp')
  end,
}

---@param typed string
---@return string[]
function M.complete(typed)
  local names = vim.tbl_filter(function(name)
    return vim.startswith(name, typed)
  end, vim.tbl_keys(subcommands))
  table.sort(names)
  return names
end

---@param name string
function M.run(name)
  if not subcommands[name] then
    local names = table.concat(M.complete(''), ', ')
    return say(('no command is named %q; use one of %s'):format(name, names), vim.log.levels.ERROR)
  end
  subcommands[name]()
end

return M
