API = []
PAGES = []
