from tfplugin.terrashelf.command import main

main()
