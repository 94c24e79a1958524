-- Finishes the move of a section. Neovim's undo knows only one buffer, so the other files follow it from here.
local M = {}

---@param bufnr integer
---@param command string
local function run_in(bufnr, command)
  vim.api.nvim_buf_call(bufnr, function()
    vim.cmd('silent ' .. command)
  end)
end

--- The number of the last change that is in effect in a buffer.
---@param bufnr integer
---@return integer?
local function last_change(bufnr)
  return vim.api.nvim_buf_is_loaded(bufnr) and vim.fn.undotree(bufnr).seq_cur or nil
end

---@param path string
---@return string?
local function read(path)
  return vim.fn.filereadable(path) == 1 and vim.fn.readblob(path) or nil
end

---@param bufnr integer
---@return string
local function text_of(bufnr)
  return vim.api.nvim_buf_is_loaded(bufnr) and table.concat(vim.api.nvim_buf_get_lines(bufnr, 0, -1, true), '\n') or ''
end

--- Saves the new file, which would otherwise be a hidden buffer with Unix line endings.
---@param new integer
---@param old integer
local function save(new, old)
  vim.bo[new].fileformat = vim.bo[old].fileformat
  -- The text ends in a line break, after which the empty buffer's one line is left over.
  if vim.api.nvim_buf_get_lines(new, -2, -1, true)[1] == '' then
    vim.api.nvim_buf_set_lines(new, -2, -1, true, {})
  end
  run_in(new, 'noautocmd update')
end

--- Removes the new file with its buffer, unless either has changed.
---@param path string
---@param content string
local function remove(path, content)
  local bufnr = vim.uri_to_bufnr(vim.uri_from_fname(path))
  if read(path) == content and not vim.bo[bufnr].modified then
    vim.api.nvim_buf_delete(bufnr, {})
    vim.uv.fs_unlink(path)
    vim.uv.fs_rmdir(vim.fs.dirname(path)) -- only if it is empty
  end
end

---@param path string
---@param content string
local function restore(path, content)
  if not vim.uv.fs_lstat(path) then
    vim.fn.mkdir(vim.fs.dirname(path), 'p')
    local file = assert(io.open(path, 'wb'))
    file:write(content)
    file:close()
  end
end

--- Attaches the Markdown that started no server. Edits that were worked out from its saved text would garble a changed buffer.
---@param client_id integer
function M.share_buffers(client_id)
  if not vim.lsp.get_clients({ id = client_id, name = 'tokenstamp' })[1] then
    return
  end
  for _, buffer in ipairs(vim.fn.getbufinfo({ bufloaded = 1 })) do
    -- One with a count has a server already, perhaps that of another project.
    if vim.endswith(buffer.name, '.md') and vim.b[buffer.bufnr].tokenstamp_tokens == nil then
      vim.lsp.buf_attach_client(buffer.bufnr, client_id)
    end
  end
end

--- Saves the new file, and from then on takes it and the adjusted links back on an undo, and brings them again on a redo.
---@param new integer the buffer that the section went to
---@param old integer the one that it came from
---@param ... integer those whose links to the section were adjusted
function M.finish(new, old, ...)
  save(new, old)
  local path = vim.api.nvim_buf_get_name(new)
  local content, name = assert(read(path)), vim.fs.basename(path)
  local changed = vim.tbl_map(function(bufnr)
    return { bufnr = bufnr, path = vim.api.nvim_buf_get_name(bufnr), change = last_change(bufnr) }
  end, { old, ... })
  local is_undone, is_removed = false, false

  --- Undoes or redoes the move in each other buffer that has not been edited since.
  local function repeat_in_others()
    for _, other in ipairs(vim.list_slice(changed, 2)) do
      if last_change(other.bufnr) == other.change then
        run_in(other.bufnr, is_undone and 'undo' or 'redo')
        other.change = last_change(other.bufnr)
      end
    end
  end

  local function follow()
    local change, was_undone = last_change(old), is_undone
    if change and change < changed[1].change then
      is_undone = true
    elseif is_undone and text_of(old):find(name, 1, true) then
      is_undone = false
    end
    if is_undone ~= was_undone then
      repeat_in_others()
    end
    -- While a saved file links to the new one, that may hold the only saved copy of the section.
    local is_needed = not is_undone or vim.iter(changed):any(function(file)
      return (text_of(file.bufnr) .. (read(file.path) or '')):find(name, 1, true) ~= nil
    end)
    if is_needed == is_removed then
      is_removed = not is_needed
      local change_file = is_needed and restore or remove
      change_file(path, content)
    end
  end

  vim.api.nvim_buf_attach(old, false, {
    on_lines = function()
      vim.schedule(follow)
    end,
  })
  for _, file in ipairs(changed) do
    vim.api.nvim_create_autocmd('BufWritePost', { buffer = file.bufnr, callback = follow })
  end
end

return M
