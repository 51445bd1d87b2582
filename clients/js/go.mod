// This folder holds no Go. The file keeps Go's tools out of node_modules, where some packages do.
module github.com/hecc/hecc/clients/js

go 1.26.0
