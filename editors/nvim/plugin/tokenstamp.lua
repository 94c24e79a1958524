if vim.g.loaded_tokenstamp then
  return
end
vim.g.loaded_tokenstamp = true

if vim.fn.has('nvim-0.11.3') == 0 then
  vim.notify('tokenstamp needs Neovim 0.11.3 or later', vim.log.levels.WARN)
  return
end

vim.lsp.enable('tokenstamp')

vim.api.nvim_create_autocmd('LspRequest', {
  desc = 'Show tokenstamp the buffers in which a move may adjust links',
  callback = function(event)
    local request = event.data.request
    if request.type == 'pending' and request.method == 'textDocument/codeAction' then
      require('tokenstamp.move').share_buffers(event.data.client_id)
    end
  end,
})

vim.api.nvim_create_user_command('Tokenstamp', function(command)
  require('tokenstamp.commands').run(command.fargs[1] or 'restamp')
end, {
  desc = 'Restamp skills and show their token counts',
  nargs = '?',
  ---@param typed string
  complete = function(typed)
    return require('tokenstamp.commands').complete(typed)
  end,
})
