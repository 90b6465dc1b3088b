from failsig.providers import connect as connect
