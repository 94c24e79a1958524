-- What an author does in Neovim. Usage: nvim -l nvim.lua SCENARIO FILE [COUNT]
local scenario, file, count = arg[1], arg[2], arg[3]

local function await(what, condition)
  if not vim.wait(60000, condition, 10) then
    error(('waited in vain for %s; the diagnostics are %s'):format(what, vim.inspect(vim.diagnostic.get())))
  end
end

local function text()
  return table.concat(vim.api.nvim_buf_get_lines(0, 0, -1, true), '\n')
end

local function hint_at_stamp()
  local line = vim.fn.search([[^\s*measured_tokens:]], 'cnw') - 1
  for _, shown in ipairs(vim.lsp.inlay_hint.get({ bufnr = 0 })) do
    if shown.inlay_hint.position.line == line then
      return shown.inlay_hint.label
    end
  end
end

local function open()
  vim.cmd.edit(file)
  await('the hint', hint_at_stamp)
end

local function type_until_stale()
  vim.cmd('normal! GoAsk 👋 before you publish, s’il vous plaît')
  await('a stale stamp', function()
    return vim.tbl_get(vim.diagnostic.get(0), 1, 'code') == 'stale-stamp'
  end)
end

local function await_clean(bufnr)
  await('no diagnostics', function()
    return #vim.diagnostic.get(bufnr) == 0
  end)
end

local scenarios = {}

function scenarios.quick_fix()
  open()
  assert(hint_at_stamp() == count .. ' tokens', hint_at_stamp())
  type_until_stale()
  local measured = vim.diagnostic.get(0)[1].message:match('measured (%d+)')
  await('the hint and the status line to follow', function()
    return hint_at_stamp() == measured .. ' tokens' and vim.b.tokenstamp_tokens == tonumber(measured)
  end)
  vim.lsp.buf.code_action({ apply = true, context = { only = { 'quickfix' } } })
  await_clean(0)
  vim.cmd.write()
end

function scenarios.move()
  open()
  local before = text()
  local folder = vim.fs.dirname(file)
  local function move()
    vim.fn.search('^## Step 3')
    vim.lsp.buf.code_action({ apply = true, context = { only = { 'refactor.extract' } } })
    await('the link', function()
      return text():find('See [references/step-3.md](references/step-3.md).', 1, true)
    end)
    await_clean(0)
  end
  local function undo()
    vim.cmd.undo()
    assert(text() == before, 'one undo did not take back the move and its stamp')
  end
  local function await_files(has_folder, link)
    await(link, function()
      local notes = vim.fn.getbufline(folder .. '/notes.md', 1)[1]
      return (vim.uv.fs_stat(folder .. '/references') ~= nil) == has_folder and notes == ('See [it](%s).'):format(link)
    end)
  end

  move()
  await_files(true, 'references/step-3.md#details')
  undo()
  await_files(false, 'SKILL.md#details')
  vim.cmd.redo()
  await_files(true, 'references/step-3.md#details')
  undo()
  await_files(false, 'SKILL.md#details')

  -- The name is free again. Once the move is saved, its file stays until the undo is saved too.
  move()
  vim.cmd('wall')
  undo()
  await_files(true, 'SKILL.md#details')
  vim.cmd('wall')
  await_files(false, 'SKILL.md#details')

  -- A move finds the file that it made before.
  move()
  vim.cmd('wall')
  undo()
  await_files(true, 'SKILL.md#details')
  move()
  await_files(true, 'references/step-3.md#details')
  vim.cmd('wall')
end

function scenarios.move_with_unsaved_link()
  vim.cmd.edit('README.md')
  vim.fn.append(0, 'Not saved yet.')
  open()
  vim.fn.search('^## Step 3')
  vim.lsp.buf.code_action({ apply = true, context = { only = { 'refactor.extract' } } })
  await('the link', function()
    return text():find('See [references/step-3.md]', 1, true)
  end)
  vim.cmd('wall')
end

function scenarios.target()
  local function left_to_cut()
    return tonumber(vim.inspect(vim.lsp.inlay_hint.get({ bufnr = 0 })):match('cut (%d+) to reach'))
  end
  open()
  await('the target', left_to_cut)
  local first = left_to_cut()
  vim.cmd('3substitute/Reviews //')
  await('the count to follow', function()
    return left_to_cut() == first - #'Reviews '
  end)
end

function scenarios.on_save()
  vim.lsp.config('tokenstamp', { settings = { tokenstamp = { restampOnSave = true } } })
  open()
  vim.cmd('normal! GoSaved before the server has seen it.')
  vim.cmd.write()
end

function scenarios.commands()
  open()
  await('the diagnostic of a skill that is not open', function()
    return #vim.diagnostic.get() == 1
  end)
  type_until_stale()
  vim.cmd('Tokenstamp')
  await_clean(0)

  local first = vim.lsp.get_clients()[1].id
  vim.cmd('Tokenstamp restart')
  await('a new server', function()
    local client = vim.lsp.get_clients({ bufnr = 0 })[1]
    return client and client.id ~= first and #vim.diagnostic.get() == 1
  end)
  type_until_stale()
  vim.cmd('Tokenstamp restamp-all')
  await_clean(0)
  vim.cmd('wall')
  await_clean(nil)

  vim.cmd('Tokenstamp hints')
  assert(not vim.lsp.inlay_hint.is_enabled({ bufnr = 0 }), 'the hints are still on')
  vim.cmd('Tokenstamp table')
  await('the table', function()
    return text():find('| commit-message | 2', 1, true)
  end)
end

function scenarios.instructions()
  vim.cmd.edit(file)
  await('the hint of the import', function()
    return vim.iter(vim.lsp.inlay_hint.get({ bufnr = 0 })):any(function(shown)
      return shown.inlay_hint.position.line == 2 and shown.inlay_hint.label == '3 tokens'
    end)
  end)
  assert(vim.bo.fixendofline, 'only a skill is saved without a final newline')
  vim.cmd('Tokenstamp context')
  await('the start-up context', function()
    return text():find('Claude Code') and text():find('| style')
  end)
end

function scenarios.nothing_open()
  vim.cmd('Tokenstamp context')
  await('the start-up context', function()
    return text():find('release%-notes')
  end)
  open()
  assert(#vim.lsp.get_clients() == 1, 'the skill started a second server')
end

function scenarios.usage()
  open()
  await('the lens', function()
    return vim.inspect(vim.lsp.codelens.get({ bufnr = 0 })):find('used once in 30 days')
  end)
end

function scenarios.health()
  vim.cmd.edit(file)
  vim.cmd('checkhealth tokenstamp')
  await('the report', function()
    return text():find('not running')
  end)
  assert(text():find('OK tokenstamp version') and not text():find('ERROR'), text())

  vim.cmd.helptags(vim.fs.dirname(vim.api.nvim_get_runtime_file('doc/tokenstamp.txt', false)[1]))
  vim.cmd.help(':Tokenstamp')
  assert(text():find('restamp%-all'), text())
end

scenarios[scenario]()
