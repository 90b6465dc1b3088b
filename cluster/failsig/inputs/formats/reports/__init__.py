"""Test reports: JUnit XML, TRX, NUnit 3, xUnit.net and CTRF. Each is read into one `Report`."""
