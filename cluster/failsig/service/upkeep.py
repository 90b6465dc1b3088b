from failsig.service.server import clustering as clustering
