module github.com/fanline/fanline

go 1.26.8
