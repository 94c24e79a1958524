if vim.g.loaded_tokenstamp then
  return
end
vim.g.loaded_tokenstamp = true

if vim.fn.has('nvim-0.11.3') == 0 then
  vim.notify('tokenstamp needs Neovim 0.11.3 or later', vim.log.levels.WARN)
  return
end

vim.lsp.enable('tokenstamp')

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
