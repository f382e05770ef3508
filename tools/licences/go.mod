module github.com/craft-cloud/craft-cloud/tools/licences

go 1.26.0

require github.com/google/licensecheck v0.3.1
