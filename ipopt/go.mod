module github.com/ad/ad/ipopt

go 1.26.0

require (
	github.com/ad/ad v0.0.0
	github.com/stretchr/testify v1.12.1
)

require (
	github.com/klauspost/cpuid/v2 v2.4.2 // indirect
	go.yaml.in/yaml/v3 v3.0.5 // indirect
	golang.org/x/mod v0.34.0 // indirect
	golang.org/x/sync v0.20.0 // indirect
	golang.org/x/sys v0.51.0 // indirect
	golang.org/x/tools v0.43.0 // indirect
	gonum.org/v1/gonum v0.18.0 // indirect
)

replace github.com/ad/ad => ../

tool github.com/ad/ad/cmd/adgen
